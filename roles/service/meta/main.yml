---
galaxy_info:
  author: The belfry.handlers maintainers
  description: Correct handlers for one service
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
