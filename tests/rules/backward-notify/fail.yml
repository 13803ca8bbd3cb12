---
- name: An earlier handler
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: build
  handlers:
    - name: publish
      debug:
    - name: build
      command: /bin/true
      notify: publish

- name: Itself
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: retry
  handlers:
    - name: retry
      command: /bin/true
      notify: retry
