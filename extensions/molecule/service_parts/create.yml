---
- name: Start the web hosts
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Bring them up
      ansible.builtin.command:
        argv: "{{ web_hosts + ['up'] }}"
      changed_when: true
