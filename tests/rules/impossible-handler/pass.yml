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
