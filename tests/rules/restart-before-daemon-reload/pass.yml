---
- name: In order
  hosts: all
  vars: {belfry_ignore: missing-notify}
  gather_facts: false
  tasks:
    - name: Write the unit
      copy: {src: app.service, dest: /etc/systemd/system/app.service}
      notify: reread units
    - name: Write the config
      copy: {src: app.conf, dest: /etc/app.conf}
      notify: restart app
  handlers:
    - name: reread units
      systemd: {daemon_reload: true}
    - name: restart app
      service: {name: app, state: restarted}

- name: Another unit
  hosts: all
  gather_facts: false
  tasks:
    - name: Write the unit
      copy: {src: app.service, dest: /etc/systemd/system/backup.service}
      notify: reread units
    - name: Write the config
      copy: {src: app.conf, dest: /etc/app.conf}
      notify: restart app
  handlers:
    - name: restart app
      service: {name: app, state: restarted}
    - name: reread units
      systemd: {daemon_reload: true}

- name: Reloaded inline
  hosts: all
  vars: {belfry_ignore: missing-notify}
  gather_facts: false
  tasks:
    - name: Write the unit
      copy: {src: app.service, dest: /etc/systemd/system/app.service}
      notify: reread units
    - name: Write the config
      copy: {src: app.conf, dest: /etc/app.conf}
      notify: restart app
  handlers:
    - name: restart app
      systemd: name=app state=restarted daemon_reload=true
    - name: reread units
      systemd: {daemon_reload: true}

- name: Reloaded by a task
  hosts: all
  vars: {belfry_ignore: missing-notify}
  gather_facts: false
  tasks:
    - name: Write the unit
      copy: {src: app.service, dest: /etc/systemd/system/app.service}
      notify: reread units
    - name: Reread at once
      command: systemctl daemon-reload
    - name: Write the config
      copy: {src: app.conf, dest: /etc/app.conf}
      notify: restart app
  handlers:
    - name: restart app
      service: {name: app, state: restarted}
    - name: reread units
      systemd: {daemon_reload: true}
