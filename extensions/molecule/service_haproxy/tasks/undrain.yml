---
- name: Put the host back in the pool
  ansible.builtin.command:
    argv: "{{ web_hosts + ['enable', inventory_hostname] }}"
  delegate_to: localhost
  changed_when: true
