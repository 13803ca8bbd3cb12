---
- name: Stopped for good
  hosts: all
  tasks:
    - name: Write the config
      template: {src: app.j2, dest: /etc/app.conf}
      notify: restart app
    - name: Keep the standby down
      command: systemctl stop app
      when: is_standby
  handlers:
    - name: restart app
      service: {name: app, state: restarted}

- name: Stopped by a variable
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
