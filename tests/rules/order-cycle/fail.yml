---
- name: A circle
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: [drain, migrate, start]
  handlers:
    - name: drain
      debug:
      vars: {belfry_before: migrate}
    - name: migrate
      debug:
      vars: {belfry_before: start}
    - name: start
      debug:
      vars: {belfry_before: drain}
