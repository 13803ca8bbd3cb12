---
- name: Left over
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: restart app
  handlers:
    - name: restart app
      debug:
    - name: restart old app
      debug:
