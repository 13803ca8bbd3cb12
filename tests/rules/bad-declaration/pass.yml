---
- name: Declarations, options and other variables
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      vars: {belfry_timing: delayed, belfry_service: app, belfry_fail_on: error, bell_after: 3}
      notify: [migrate, start app]
  handlers:
    - name: migrate
      debug:
      vars: {belfry_replay: never}
    - name: start app
      debug:
      vars: {belfry_after: migrate}
