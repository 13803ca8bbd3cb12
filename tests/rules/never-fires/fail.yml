---
- name: changed_when
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      changed_when: false
      notify: restart app
  handlers:
    - name: restart app
      debug:

- name: A module
  hosts: all
  gather_facts: false
  tasks:
    - name: Remember
      set_fact: {stale: true}
      notify: restart app
  handlers:
    - name: restart app
      debug:
