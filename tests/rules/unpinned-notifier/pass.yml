---
- name: Present
  hosts: all
  gather_facts: false
  tasks:
    - name: Install
      package: name=app state=present
      notify: restart app
  handlers:
    - name: restart app
      service: {name: app, state: restarted}

- name: No restart
  hosts: all
  gather_facts: false
  tasks:
    - name: Install
      package: name=app state=latest
      notify: restart app
  handlers:
    - name: restart app
      debug:
