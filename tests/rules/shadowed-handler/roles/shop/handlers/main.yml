---
- name: restart app
  service: {name: shop, state: restarted}
