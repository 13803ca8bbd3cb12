---
prerun: false
driver:
  name: default
  options:
    ansible_connection_options:
      ansible_connection: ssh
platforms:
  - name: web1
  - name: web2
provisioner:
  name: ansible
  playbooks:
    create: ../service_parts/create.yml
    converge: ../service_parts/site.yml
    destroy: ../service_parts/destroy.yml
  inventory:
    links:
      group_vars: ../service_parts/group_vars
  env:
    ANSIBLE_BELFRY_LEDGER: ${MOLECULE_EPHEMERAL_DIRECTORY}/hosts/ledger.db
    ANSIBLE_BELFRY_TRACE_FILE: ${MOLECULE_EPHEMERAL_DIRECTORY}/trace.jsonl
  config_options:
    defaults:
      callbacks_enabled: belfry.handlers.trace, belfry.handlers.ledger
scenario:
  test_sequence: [create, converge, verify, destroy]
