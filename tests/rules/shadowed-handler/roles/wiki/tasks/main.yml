---
- name: Configure
  command: /bin/true
  notify: 'wiki : restart app'
