---
- name: Left out by --tags app
  hosts: all
  gather_facts: false
  tasks:
    - name: Configure
      command: /bin/true
      notify: restart app
      tags: app
    - meta: flush_handlers
      tags: other
    - name: Smoke test
      debug:
      tags: app
  handlers:
    - name: restart app
      debug:
