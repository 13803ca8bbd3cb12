---
- name: A handler for each item
  hosts: all
  gather_facts: false
  tasks:
    - name: Configure
      debug:
      loop: [web, db]
      changed_when: item == 'web'
      notify: restart {{ item }}
  handlers:
    - name: restart web
      debug:
    - name: restart db
      debug:
