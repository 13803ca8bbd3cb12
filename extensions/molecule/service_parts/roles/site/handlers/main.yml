---
- name: Pass new certificates on to site
  ansible.builtin.debug:
    msg: site needs a reload
  changed_when: true
  listen: certificates updated
  notify: reload site
