---
- name: A deliberate trigger
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      debug:
      changed_when: stale
      notify: restart app
  handlers:
    - name: restart app
      debug:

- name: A block's notify
  hosts: all
  gather_facts: false
  tasks:
    - block:
        - stat: {path: /etc/app.conf}
        - command: /bin/true
      notify: restart app
  handlers:
    - name: restart app
      debug:
