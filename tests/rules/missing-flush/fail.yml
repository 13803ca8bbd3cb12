---
- name: Checked before the restart
  hosts: all
  vars: {app_port: 8443}
  tasks:
    - name: Write the config
      copy: {content: "listen {{ app_port }}", dest: /etc/app.conf}
      notify: restart app
    - name: Check the app
      uri: {url: "http://localhost:{{ app_port }}/health"}
  handlers:
    - name: restart app
      service: {name: app, state: restarted}
