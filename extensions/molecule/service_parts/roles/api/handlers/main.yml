---
- name: Pass new certificates on to api
  ansible.builtin.debug:
    msg: api needs a reload
  changed_when: true
  listen: certificates updated
  notify: reload api
