---
- name: Reload nginx
  ansible.builtin.debug:
    msg: A real handler would reload nginx here.
  listen: certificates updated
