---
- name: Leave a unit in each state that could mislead
  hosts: all
  gather_facts: false
  tasks:
    - name: Set the traps
      ansible.builtin.script: traps
      changed_when: true
