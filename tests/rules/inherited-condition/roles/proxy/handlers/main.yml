---
- name: reload proxy
  debug:
