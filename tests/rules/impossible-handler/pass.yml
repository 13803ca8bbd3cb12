---
- name: Values that a module takes
  hosts: all
  tasks:
    - name: Write the config
      template: {src: app.j2, dest: /etc/app.conf}
      notify: apply
  handlers:
    - {listen: apply, service: {name: app, state: "{{ wanted }}"}}
    - {listen: apply, apt: {upgrade: "true"}}
    - {listen: apply, balancer: {mode: maintenance}}
    - {listen: apply, example.absent.module: {state: restart}}
    - {listen: apply, meta: reset_connection}
    - {listen: apply, service: {name: cache, state: restarted, daemon-reload: true, use: systemd}}
    - {listen: apply, shell: {argv: [make], chdir: /opt/app, executable: /bin/bash}}
    - {listen: apply, file: {path: /run/app, state: touch, mode: "0644"}}
    - {listen: apply, package: {name: app, install_recommends: false}}
