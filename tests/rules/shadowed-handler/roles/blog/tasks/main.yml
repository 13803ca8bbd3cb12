---
- name: Configure
  command: /bin/true
  notify: restart app
