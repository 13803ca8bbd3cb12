---
- name: An argument of a builtin module
  hosts: all
  tasks:
    - name: Set the port
      lineinfile:
        path: /etc/app.conf
        line: port = 80
        notify: restart app
  handlers:
    - name: restart app
      service: {name: app, state: restarted}

- name: In the text of a script
  hosts: all
  tasks:
    - name: Import the settings
      shell: |
        /opt/app/import
        notify:
          - restart app
  handlers:
    - name: restart app
      service: {name: app, state: restarted}

- name: An argument of a module that documents nothing
  hosts: all
  tasks:
    - name: Set the pool
      undocumented: {pool: 2, notify: restart app}
  handlers:
    - name: restart app
      service: {name: app, state: restarted}
