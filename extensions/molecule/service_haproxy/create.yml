---
- name: Start haproxy
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Bring it up
      ansible.builtin.command:
        argv: "{{ web_hosts + ['up'] }}"
      changed_when: true
