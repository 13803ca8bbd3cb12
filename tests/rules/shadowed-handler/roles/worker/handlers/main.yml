---
- name: restart worker
  service: {name: "{{ queue }}", state: restarted}
