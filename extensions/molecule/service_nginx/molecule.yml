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
scenario:
  test_sequence: [create, converge, idempotence, verify, destroy]
