---
- name: Change real nginx instances over ssh, with none of the plugins on
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Renew the certificate
      ansible.builtin.command:
        argv: "{{ deploy + ['-t', 'certificate', '-e', 'certificate=cert2'] }}"
      register: watched
      changed_when: true

    - name: One topic reloads the services of both roles, and keeps their masters and connections
      ansible.builtin.assert:
        that:
          - seen.rc == 0
          - seen[item].site == dict(actions=['reload'], same_master=true, connection_kept=true, page='title1 text1 cert2')
          - seen[item].api == dict(actions=['reload'], same_master=true, connection_kept=true, page='api cert2')
        fail_msg: "{{ seen | to_nice_yaml }}"
      loop: "{{ groups.all }}"

    - name: Change two files
      ansible.builtin.command:
        argv: "{{ deploy + ['-t', 'content', '-e', 'title=title2 text=text2'] }}"
      register: watched
      changed_when: true

    - name: They give one restart, which ends the master and its connections
      ansible.builtin.assert:
        that:
          - seen.rc == 0
          - seen[item].site == dict(actions=['restart'], same_master=false, connection_kept=false, page='title2 text2 cert2')
          - seen[item].api == dict(actions=[], same_master=true, connection_kept=true, page='api cert2')
        fail_msg: "{{ seen | to_nice_yaml }}"
      loop: "{{ groups.all }}"

    - name: Break the config
      ansible.builtin.command:
        argv: "{{ deploy + ['-t', 'content', '-e', 'title=title3 text=broken{'] }}"
      register: watched
      changed_when: true

    - name: The old site still serves
      ansible.builtin.assert:
        that:
          - seen.rc == 2
          - seen.output is search('test failed')
          - seen[item].site == dict(actions=[], same_master=true, connection_kept=true, page='title2 text2 cert2')
        fail_msg: "{{ seen | to_nice_yaml }}"
      loop: "{{ groups.all }}"
