---
# The hosts of the scenarios that need no server.
all:
  hosts:
    web1:
    web2:
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    work: "{{ molecule_ephemeral_directory }}/work"
