---
- name: Misspelt
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: start app
  handlers:
    - name: start app
      debug:
      vars: {belfry_aftr: migrate}

- name: A wrong value
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      vars: {belfry_timing: now}
      notify: start app
  handlers:
    - name: start app
      debug:

- name: Misplaced
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      vars: {belfry_after: start app}
      notify: start app
  handlers:
    - name: start app
      debug:

- name: A missing target
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: start app
  handlers:
    - name: start app
      debug:
      vars: {belfry_after: migrate}

- name: No such rule
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: start app
  handlers:
    - name: start app
      debug:
      vars: {belfry_ignore: never-fire}
