---
- name: Always selected
  hosts: all
  gather_facts: false
  tasks:
    - name: Configure
      command: /bin/true
      notify: restart app
      tags: app
    - meta: flush_handlers
      tags: always
    - name: Smoke test
      debug:
      tags: app
  handlers:
    - name: restart app
      debug:

- name: Left out on purpose
  hosts: all
  gather_facts: false
  tasks:
    - name: Configure
      command: /bin/true
      notify: restart app
      tags: app
    - meta: flush_handlers
      tags: never
    - name: Smoke test
      debug:
      tags: app
  handlers:
    - name: restart app
      debug:
