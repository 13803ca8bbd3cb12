---
- name: In order
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: [migrate, start app]
  handlers:
    - name: migrate
      debug:
    - name: start app
      debug:
      vars: {belfry_after: migrate}

- name: Never in one flush
  hosts: all
  gather_facts: false
  pre_tasks:
    - name: Change the schema
      command: /bin/true
      notify: migrate
  tasks:
    - name: Deploy
      command: /bin/true
      notify: start app
  handlers:
    - name: start app
      debug:
      vars: {belfry_after: migrate}
    - name: migrate
      debug:

- name: Sorted by the strategy
  hosts: all
  gather_facts: false
  strategy: belfry.handlers.linear
  vars: {belfry_order: sorted}
  tasks:
    - name: Deploy
      command: /bin/true
      notify: [migrate, start app]
  handlers:
    - name: start app
      debug:
      vars: {belfry_after: migrate}
    - name: migrate
      debug:
