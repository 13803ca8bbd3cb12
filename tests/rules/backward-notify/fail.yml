---
- name: An earlier handler
  hosts: all
  gather_facts: false
  post_tasks:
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

- name: The flush after post_tasks catches it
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
