---
- name: Latest
  hosts: all
  gather_facts: false
  tasks:
    - name: Install
      package: name=app state=latest
      notify: restart app
  handlers:
    - name: restart app
      service: {name: app, state: restarted}
