---
- name: Every spelling
  hosts: all
  gather_facts: false
  vars: {tier: web}
  roles: [db]
  tasks:
    - name: Deploy
      command: /bin/true
      notify: ['db : vacuum', vacuum, web changed, restart web]
  handlers:
    - name: reload the tier
      debug:
      listen: web changed
    - name: restart {{ tier }}
      debug:

- name: An earlier include_role
  hosts: all
  gather_facts: false
  tasks:
    - include_role: {name: db}
    - name: Deploy
      command: /bin/true
      notify: vacuum

- name: Loaded by one of an include's candidates
  hosts: all
  gather_facts: false
  tasks:
    - include_role: {name: '{{ item }}'}
      loop: [db]
    - name: Deploy
      command: /bin/true
      notify: vacuum

- name: Hidden by a template
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: restart {{ service }}
