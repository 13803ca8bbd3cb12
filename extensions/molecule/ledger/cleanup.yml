---
- name: Clean up
  hosts: web1
  gather_facts: false
  tasks:
    - name: Remove the configs, the logs and the ledger
      ansible.builtin.file:
        path: "{{ work }}"
        state: absent
