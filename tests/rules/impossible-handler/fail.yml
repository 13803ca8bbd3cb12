---
- name: Handlers that cannot succeed
  hosts: all
  tasks:
    - name: Write the config
      template: {src: app.j2, dest: /etc/app.conf}
      notify: [restart app, apply now, drain, reload units]
  handlers:
    - name: restart app
      systemd: name=app state=restart
    - name: apply now
      meta: flush_handlers
    - name: drain
      balancer: {mode: drian}
    - name: reload units
      systemd: {daemon_reolad: true}
