---
- name: A plain block
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: switch
  handlers:
    - block:
        - name: switch
          command: /bin/true

- name: Among the tasks
  hosts: all
  gather_facts: false
  tasks:
    - include_tasks: steps.yml
