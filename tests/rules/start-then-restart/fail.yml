---
- name: Configured, then started
  hosts: all
  tasks:
    - name: Write the config
      template: {src: app.j2, dest: /etc/app.conf}
      notify: restart app
    - name: Start the app
      service: {name: app, state: started, enabled: true}
  handlers:
    - name: restart app
      service: {name: app, state: restarted}
