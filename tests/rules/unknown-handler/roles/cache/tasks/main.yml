---
- name: Resize the cache
  command: /bin/true
  notify: vacuum
