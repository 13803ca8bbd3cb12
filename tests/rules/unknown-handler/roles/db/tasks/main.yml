---
- name: Write pg_hba.conf
  command: /bin/true
  notify: vacuum
