---
- name: End haproxy and the backends
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Bring them down
      ansible.builtin.command:
        argv: "{{ web_hosts + ['down'] }}"
      changed_when: true
