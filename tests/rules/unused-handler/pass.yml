---
- name: A role's handler
  hosts: all
  gather_facts: false
  roles: [shared]

- name: A template may name it
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: restart {{ unit }}
  handlers:
    - name: restart app
      debug:
