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
    ANSIBLE_BELFRY_LEDGER: ${MOLECULE_EPHEMERAL_DIRECTORY}/work/ledger.db
    ANSIBLE_BELFRY_SCOPE: molecule
  config_options:
    defaults:
      callbacks_enabled: belfry.handlers.ledger
  inventory:
    group_vars:
      all:
        ansible_python_interpreter: "{{ ansible_playbook_python }}"
        work: "{{ molecule_ephemeral_directory }}/work"
scenario:
  test_sequence: [cleanup, prepare, converge, idempotence, verify, cleanup]
