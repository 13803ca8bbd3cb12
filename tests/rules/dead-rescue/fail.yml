---
- name: In the handlers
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
      rescue:
        - name: switch back
          debug:

- name: In an included file
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: release
  handlers:
    - name: release
      include_tasks: steps.yml
