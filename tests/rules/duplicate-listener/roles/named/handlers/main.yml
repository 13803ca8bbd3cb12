---
- name: rebuild the index
  command: /bin/true
  listen: sites changed
