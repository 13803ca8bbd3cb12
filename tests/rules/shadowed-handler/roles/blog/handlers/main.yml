---
- name: restart app
  service: {name: blog, state: restarted}
