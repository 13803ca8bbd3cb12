---
# All three are the one machine. Only the doubts and the rollout need more than h1.
all:
  hosts:
    h[1:3]:
  vars:
    ansible_python_interpreter: /usr/bin/python3
    ansible_ssh_args: -F {{ molecule_ephemeral_directory }}/machine/ssh_config
    ansible_pipelining: true
