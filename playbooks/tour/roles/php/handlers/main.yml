---
- name: Reload php-fpm
  ansible.builtin.debug:
    msg: A real handler would reload php-fpm here.
  listen: certificates updated
