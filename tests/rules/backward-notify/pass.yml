---
- name: Forward
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: build
  handlers:
    - name: build
      command: /bin/true
      notify: publish
    - name: publish
      debug:
