---
# A handler and its notifier are rarely in one file, so any change to YAML checks the whole repository.
- id: belfry-check
  name: belfry check
  description: Finds Ansible handlers that would be lost, misordered or never found.
  entry: belfry check
  language: python
  types: [yaml]
  pass_filenames: false
  require_serial: true
