---
prerun: false
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/../inventory.yml
  env:
    ANSIBLE_BELFRY_LEDGER: ${MOLECULE_EPHEMERAL_DIRECTORY}/work/ledger.db
    ANSIBLE_BELFRY_SCOPE: molecule
  cfg:
    defaults:
      callbacks_enabled: belfry.handlers.ledger
scenario:
  test_sequence: [cleanup, prepare, converge, idempotence, verify, cleanup]
