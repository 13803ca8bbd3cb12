---
- name: Restart four backends behind haproxy, under constant requests
  hosts: localhost
  gather_facts: false
  vars:
    site: [ansible-playbook, -i, "{{ playbook_dir }}/inventory.yml", "{{ playbook_dir }}/converge.yml"]
    deploy: "{{ web_hosts + ['watch'] + site }}"
    seen: "{{ watched.stdout | from_json }}"
    score: "{{ seen.lost }} of {{ seen.requests }} requests lost"
  tasks:
    - name: Roll a new version out
      ansible.builtin.command:
        argv: "{{ deploy + ['-e', 'version=v2'] }}"
      register: watched
      changed_when: true

    - name: No request was lost
      ansible.builtin.assert:
        that:
          - seen.rc == 0 and seen.requests > 0 and seen.lost == 0
          - seen.serving == ['web1 v2', 'web2 v2', 'web3 v2', 'web4 v2']
        success_msg: "{{ score }}"
        fail_msg: "{{ seen | to_nice_yaml }}"

    - name: Run the same play without rolling
      ansible.builtin.command:
        argv: "{{ deploy + ['-e', 'version=v3 belfry_service_serial=false'] }}"
      register: watched
      changed_when: true

    - name: Requests were lost
      ansible.builtin.assert:
        that:
          - seen.rc == 0 and seen.lost > 0
          - seen.serving == ['web1 v3', 'web2 v3', 'web3 v3', 'web4 v3']
        success_msg: "{{ score }}"
        fail_msg: "{{ seen | to_nice_yaml }}"

    - name: Roll out a config that is bad on the second host
      ansible.builtin.command:
        argv: "{{ deploy + ['-e', 'version=v4 bad_config=web2'] }}"
      register: watched
      changed_when: true

    - name: The rollout halted there, and every host still serves
      ansible.builtin.assert:
        that:
          - seen.rc == 2 and seen.lost == 0
          - seen.restarted == ['web1']
          - seen.serving == ['web1 v4', 'web2 v3', 'web3 v3', 'web4 v3']
        success_msg: "{{ score }}"
        fail_msg: "{{ seen | to_nice_yaml }}"

    - name: Mend the config, which changes nothing on the third and fourth host
      ansible.builtin.command:
        argv: "{{ deploy + ['-e', 'version=v4'] }}"
      register: watched
      changed_when: true

    - name: The rerun finished the job, and left the first host alone
      ansible.builtin.assert:
        that:
          - seen.rc == 0 and seen.lost == 0
          - seen.restarted == ['web2', 'web3', 'web4']
          - seen.serving == ['web1 v4', 'web2 v4', 'web3 v4', 'web4 v4']
        success_msg: "{{ score }}"
        fail_msg: "{{ seen | to_nice_yaml }}"
