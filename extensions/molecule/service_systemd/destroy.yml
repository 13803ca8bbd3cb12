---
- name: End the machine
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Bring it down
      ansible.builtin.command:
        argv: ["{{ playbook_dir }}/machine", "{{ molecule_ephemeral_directory }}/machine", down]
      changed_when: true
