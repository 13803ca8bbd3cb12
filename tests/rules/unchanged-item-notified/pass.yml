---
- name: One handler for all
  hosts: all
  gather_facts: false
  tasks:
    - name: Configure
      debug:
      loop: [web, db]
      changed_when: item == 'web'
      notify: restart all
  handlers:
    - name: restart all
      debug:
