---
- name: Take the host out of the pool, and wait for its last request
  ansible.builtin.command:
    argv: "{{ web_hosts + ['drain', inventory_hostname] }}"
  delegate_to: localhost
  changed_when: true
