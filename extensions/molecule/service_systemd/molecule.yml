---
prerun: false
driver:
  name: default
  options:
    ansible_connection_options:
      ansible_connection: ssh
platforms:
  - name: machine
provisioner:
  name: ansible
  inventory:
    host_vars:
      machine:
        ansible_python_interpreter: /usr/bin/python3
        ansible_ssh_args: -F ${MOLECULE_EPHEMERAL_DIRECTORY}/machine/ssh_config
        ansible_pipelining: true
scenario:
  test_sequence: [create, converge, verify, destroy]
