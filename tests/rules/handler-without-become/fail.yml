---
- name: On the notifier's block only
  hosts: all
  tasks:
    - become: true
      block:
        - name: Write the config
          template: {src: app.j2, dest: /etc/app.conf}
          notify: restart app
  handlers:
    - name: restart app
      service: {name: app, state: restarted}
