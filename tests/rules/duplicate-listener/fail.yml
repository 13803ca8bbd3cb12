---
- name: Loaded twice
  hosts: all
  gather_facts: false
  roles:
    - {role: unnamed, site: a}
    - {role: unnamed, site: b}
