---
prerun: false
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/../inventory.yml
  env:
    ANSIBLE_BELFRY_TRACE_FILE: ${MOLECULE_EPHEMERAL_DIRECTORY}/work/trace.jsonl
  cfg:
    defaults:
      callbacks_enabled: belfry.handlers.trace
      strategy: belfry.handlers.linear
    belfry:
      order: sorted
scenario:
  test_sequence: [cleanup, converge, idempotence, verify]
