---
prerun: false
driver:
  name: default
  options:
    managed: false
    ansible_connection_options:
      ansible_connection: local
platforms:
  - name: web1
  - name: web2
provisioner:
  name: ansible
  env:
    ANSIBLE_BELFRY_TRACE_FILE: ${MOLECULE_EPHEMERAL_DIRECTORY}/work/trace.jsonl
  config_options:
    defaults:
      callbacks_enabled: belfry.handlers.trace
      strategy: belfry.handlers.linear
  inventory:
    group_vars:
      all:
        ansible_python_interpreter: "{{ ansible_playbook_python }}"
        work: "{{ molecule_ephemeral_directory }}/work"
scenario:
  # `verify` must pass straight after a converge too.
  test_sequence: [cleanup, converge, verify, idempotence, verify]
