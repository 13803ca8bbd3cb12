---
- name: Remove the scratch files
  hosts: all
  gather_facts: false
  tasks:
    - name: Remove the host's folder
      ansible.builtin.file:
        path: "{{ work }}/{{ inventory_hostname }}"
        state: absent
