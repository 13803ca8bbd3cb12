---
- name: Pinned
  hosts: all
  gather_facts: false
  strategy: free
  tasks:
    - name: Deploy
      command: /bin/true
      vars: {belfry_timing: immediately}
      notify: restart app
  handlers:
    - name: restart app
      debug:
