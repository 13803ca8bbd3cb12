---
prerun: false
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/../service_parts/inventory.yml
  playbooks:
    create: ../service_parts/create.yml
    converge: ../service_parts/site.yml
    destroy: ../service_parts/destroy.yml
  env:
    ANSIBLE_BELFRY_LEDGER: ${MOLECULE_EPHEMERAL_DIRECTORY}/hosts/ledger.db
    ANSIBLE_BELFRY_TRACE_FILE: ${MOLECULE_EPHEMERAL_DIRECTORY}/trace.jsonl
  cfg:
    defaults:
      callbacks_enabled: belfry.handlers.trace, belfry.handlers.ledger
scenario:
  test_sequence: [create, converge, verify, destroy]
