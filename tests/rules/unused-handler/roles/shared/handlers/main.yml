---
- name: offered to others
  debug:
