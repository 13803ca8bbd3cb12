---
- name: Leave a unit in each state that could mislead
  hosts: all
  gather_facts: false
  tasks:
    - name: Set the traps
      ansible.builtin.command:
        cmd: bash -s
        stdin: "{{ lookup('ansible.builtin.file', 'traps') }}"
      changed_when: true
