---
all:
  hosts:
    machine:
      ansible_python_interpreter: /usr/bin/python3
      ansible_ssh_args: -F {{ molecule_ephemeral_directory }}/machine/ssh_config
      ansible_pipelining: true
