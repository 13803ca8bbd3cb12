---
- name: Run the play so that web2 leaves it between the change and the restart
  ansible.builtin.import_playbook: converge.yml
  vars:
    cut_short: web2

- name: See that the restart was lost
  hosts: all
  gather_facts: false
  tasks:
    - name: Only web1 has restarted
      ansible.builtin.assert:
        that: ((work ~ '/' ~ inventory_hostname ~ '.log') is exists) == (inventory_hostname == 'web1')
