---
- name: Ended with a handler pending
  hosts: all
  gather_facts: false
  tasks:
    - name: Configure
      debug:
      changed_when: true
      notify: restart app
    - name: Leave early
      meta: end_play
  handlers:
    - name: restart app
      debug:
