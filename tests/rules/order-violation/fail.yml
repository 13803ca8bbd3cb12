---
- name: After
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: [start app, migrate]
  handlers:
    - name: start app
      debug:
      vars: {belfry_after: migrate}
    - name: migrate
      debug:

- name: Before
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: [serve, warm up]
  handlers:
    - name: serve
      debug:
    - name: warm up
      debug:
      vars: {belfry_before: serve}
