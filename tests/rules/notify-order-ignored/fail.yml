---
- name: Listed the other way round
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: [build, publish]
  handlers:
    - name: publish
      command: /opt/app/publish
    - name: build
      command: /opt/app/build
