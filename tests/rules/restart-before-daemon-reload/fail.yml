---
- name: A drop-in, and two notifiers
  hosts: all
  gather_facts: false
  tasks:
    - name: Write the unit
      copy: {src: app.service, dest: /etc/systemd/system/app.service.d/limits.conf}
      notify: reread units
    - name: Write the config
      copy: {src: app.conf, dest: /etc/app.conf}
      notify: restart app
  handlers:
    - name: restart app
      service: {name: app, state: restarted}
    - name: reread units
      systemd: {daemon_reload: true}

- name: A folder, and commands
  hosts: all
  gather_facts: false
  tasks:
    - name: Write the unit
      copy: {src: app.service, dest: /etc/systemd/system/}
      notify: reread units
    - name: Write the config
      copy: {src: app.conf, dest: /etc/app.conf}
      notify: restart app
  handlers:
    - name: restart app
      command: systemctl try-restart app
    - name: reread units
      command: systemctl daemon-reload
