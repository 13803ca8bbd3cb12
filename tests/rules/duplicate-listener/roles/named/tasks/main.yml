---
- name: Add a site
  command: /bin/true
  notify: sites changed
