---
- name: Pinned to ours
  hosts: all
  gather_facts: false
  strategy: belfry.handlers.linear
  tasks:
    - name: Deploy
      command: /bin/true
      vars: {belfry_timing: immediately}
      notify: restart app
  handlers:
    - name: restart app
      debug:

- name: Nothing declared
  hosts: all
  gather_facts: false
  strategy: free
  tasks:
    - name: Deploy
      command: /bin/true
      notify: restart app
  handlers:
    - name: restart app
      debug:
