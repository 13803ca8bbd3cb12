---
- name: Lose a reload with its host, and deliver it in the next run
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Renew the certificate, and end web2's sshd before the flush
      ansible.builtin.command:
        argv: "{{ deploy + ['-t', 'certificate', '-e', 'certificate=cert2 lose=web2'] }}"
      register: watched
      changed_when: true

    - name: Only web1 serves it
      ansible.builtin.assert:
        that:
          - seen.rc == 4
          - seen.web1.site.page == 'title1 text1 cert2'
          - seen.web2.site.page == 'title1 text1 cert1'
        fail_msg: "{{ seen | to_nice_yaml }}"

    - name: Bring sshd back
      ansible.builtin.command:
        argv: "{{ web_hosts + ['start-sshd', 'web2'] }}"
      changed_when: true

    - name: Run again, with nothing to change
      ansible.builtin.command:
        argv: "{{ deploy + ['-t', 'certificate', '-e', 'certificate=cert2'] }}"
      register: watched
      changed_when: true

    - name: The ledger reloads web2 alone, after its config test
      ansible.builtin.assert:
        that:
          - seen.rc == 0
          - seen.output is search('test config. [*]+\\schanged. .web2')
          - seen.web2.site == dict(actions=['reload'], same_master=true, connection_kept=true, page='title1 text1 cert2')
          - seen.web2.api == dict(actions=['reload'], same_master=true, connection_kept=true, page='api cert2')
          - seen.web1.site.actions + seen.web1.api.actions == []
        fail_msg: "{{ seen | to_nice_yaml }}"
