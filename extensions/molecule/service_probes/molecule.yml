---
prerun: false
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/inventory.yml
  playbooks:
    create: ../service_systemd/create.yml
    destroy: ../service_systemd/destroy.yml
scenario:
  test_sequence: [create, converge, verify, destroy]
