---
- name: Flushed first
  hosts: all
  gather_facts: false
  tasks:
    - name: Configure
      debug:
      changed_when: true
      notify: restart app
    - meta: flush_handlers
    - name: Leave early
      meta: end_play
  handlers:
    - name: restart app
      debug:
