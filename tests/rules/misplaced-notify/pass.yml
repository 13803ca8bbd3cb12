---
- name: Data of that name
  hosts: all
  tasks:
    - set_fact: {notify: restart app}
    - add_host: {name: spare, notify: restart app}
    - uri: {url: "http://app.example", body: {notify: restart app}}
    - shell: "echo notify: done"
    - alarm: {notify: restart app}
    - undocumented: {notify: operators}
    - command: /opt/app/import
      notify: restart app
  handlers:
    - name: restart app
      service: {name: app, state: restarted}
