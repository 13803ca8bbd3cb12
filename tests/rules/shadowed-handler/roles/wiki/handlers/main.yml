---
- name: restart app
  service: {name: wiki, state: restarted}
