---
- name: drain the pool
  debug:
