---
- name: The handler looks at the variable
  hosts: all
  tasks:
    - name: Write the config
      template: {src: app.j2, dest: /etc/app.conf}
      notify: restart app
    - name: Set the state
      service: {name: app, state: "{{ app_state }}"}
  handlers:
    - name: restart app
      service: {name: app, state: restarted}
      when: app_state != 'stopped'

- name: The variable cannot stop it
  hosts: all
  tasks:
    - name: Write the config
      template: {src: app.j2, dest: /etc/app.conf}
      notify: restart app
    - service: {name: app, state: "{{ 'restarted' if forced else 'reloaded' }}"}
  handlers:
    - name: restart app
      service: {name: app, state: restarted}

- name: Stopped for an upgrade
  hosts: all
  tasks:
    - service: {name: app, state: stopped}
    - name: Write the config
      template: {src: app.j2, dest: /etc/app.conf}
      notify: restart app
  handlers:
    - name: restart app
      service: {name: app, state: restarted}

- name: Either installed or removed
  hosts: all
  tasks:
    - name: Write the config
      template: {src: app.j2, dest: /etc/app.conf}
      notify: restart app
      when: wanted
    - service: {name: app, state: stopped, enabled: false}
      when: not wanted
  handlers:
    - name: restart app
      service: {name: app, state: restarted}
