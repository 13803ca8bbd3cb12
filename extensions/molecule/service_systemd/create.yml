---
- name: Boot the machine
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Bring it up
      ansible.builtin.command:
        argv: ["{{ playbook_dir }}/machine", "{{ molecule_ephemeral_directory }}/machine", up]
      changed_when: true
