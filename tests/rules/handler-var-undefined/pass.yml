---
- name: Names that the inventory may give, or that are tested first
  hosts: all
  vars: {app_port1: 80, app_user: app}
  tasks:
    - command: /opt/app/import
      register: imported
      notify: restart app
  handlers:
    - name: restart app
      command: "/opt/app/restart {{ app_port2 }} {{ app_users }} {{ region }}"
      when: imported.rc == 0 and (probed is not defined or probed.rc == 0)
