---
- name: Loaded twice
  hosts: all
  gather_facts: false
  roles:
    - {role: named, site: a}
    - {role: named, site: b}
