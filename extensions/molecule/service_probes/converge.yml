---
- name: Start a unit for each trap
  hosts: h1
  gather_facts: false
  tasks:
    - name: Set the units up
      ansible.builtin.command:
        cmd: bash -s set_up
        stdin: "{{ lookup('ansible.builtin.file', 'by_hand') }}"
      changed_when: true
