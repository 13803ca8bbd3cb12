---
galaxy_info:
  author: The belfry.handlers maintainers
  description: Correct handlers for one service
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
# Lets `belfry_service_manager` name a module in the playbook's library.
collections: [ansible.legacy]
