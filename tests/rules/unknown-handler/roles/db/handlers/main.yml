---
- name: vacuum
  debug:
