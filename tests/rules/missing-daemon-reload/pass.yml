---
- name: The restart reloads
  hosts: all
  tasks:
    - template: {src: app.j2, dest: /etc/systemd/system/app.service}
      notify: restart app
  handlers:
    - name: restart app
      systemd: {name: app, state: restarted, daemon_reload: true}

- name: A task reloads
  hosts: all
  tasks:
    - template: {src: app.j2, dest: /etc/systemd/system/app.service}
      notify: restart app
    - command: systemctl daemon-reload
  handlers:
    - name: restart app
      service: {name: app, state: restarted}

- name: No unit's content
  hosts: all
  tasks:
    - file: {path: /etc/systemd/system/app.service.d, state: directory}
      notify: restart app
    - template: {src: app.j2, dest: /etc/avahi/services/app.service}
      notify: restart app
  handlers:
    - name: restart app
      service: {name: app, state: restarted}
