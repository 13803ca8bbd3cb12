---
- name: A slip, and a result that nothing registers
  hosts: all
  vars: {app_service: app}
  tasks:
    - name: Import the settings
      command: /opt/app/import
      notify: [restart app, wait for app]
  handlers:
    - name: restart app
      service: {name: "{{ app_serivce }}", state: restarted}
    - name: wait for app
      command: /opt/app/ping
      until: pinged.rc == 0
      when: imported is changed
