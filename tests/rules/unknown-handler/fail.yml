---
- name: Case
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: Restart Postgresql
  handlers:
    - name: Restart PostgreSQL
      debug:

- name: Spelling
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: restart ngnix
  handlers:
    - name: restart nginx
      debug:

- name: Spacing
  hosts: all
  gather_facts: false
  roles: [db]
  tasks:
    - name: Deploy
      command: /bin/true
      notify: 'db:vacuum'

- name: A block
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: roll out
  handlers:
    - name: roll out
      block:
        - name: first step
          debug:

- name: An import
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: imported steps
  handlers:
    - name: imported steps
      import_tasks: steps.yml

- name: Inside an include
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: drain the pool
  handlers:
    - name: included steps
      include_tasks: steps.yml

- name: Another play
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: first step

- name: A later include_role
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: vacuum
    - include_role: {name: db}

- name: A templated listen
  hosts: all
  gather_facts: false
  vars: {tier: web}
  tasks:
    - name: Deploy
      command: /bin/true
      notify: web changed
  handlers:
    - name: reload the tier
      debug:
      listen: "{{ tier }} changed"

- name: A host variable
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: restart h1
  handlers:
    - name: restart {{ inventory_hostname }}
      debug:

- name: It can never fire
  hosts: all
  gather_facts: false
  tasks:
    - name: Look
      command: /bin/true
      changed_when: false
      notify: nobody

- name: Inherited by two tasks
  hosts: all
  gather_facts: false
  tasks:
    - block:
        - name: One
          command: /bin/true
        - name: Two
          command: /bin/true
      notify: no one

- name: A role that needs another
  hosts: all
  gather_facts: false
  roles: [cache]
