---
- name: restart app
  ansible.builtin.systemd: state=restarted name={{ basket_unit }}.service
