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
scenario:
  test_sequence: [create, converge, idempotence, verify, destroy]
