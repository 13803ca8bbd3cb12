---
- name: Listed as defined
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: [build, publish]
  handlers:
    - name: build
      debug:
    - name: publish
      debug:
