---
- name: One folder
  hosts: all
  tasks:
    - name: Write the config
      template: {src: app.j2, dest: /etc/app/app.conf}
      notify: restart app
    - name: Write the limits
      copy: {src: limits.conf, dest: /etc/app/limits.conf}
  handlers:
    - name: restart app
      service: {name: app, state: restarted}
