---
- name: Listed as defined
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: [build, publish]
  handlers:
    - name: build
      debug:
    - name: publish
      debug:

- name: Independent, or already in the right order
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: [restart app, reload proxy, reload systemd]
  handlers:
    - name: reload systemd
      systemd: {daemon_reload: true}
    - name: reload proxy
      service: {name: proxy, state: reloaded}
    - name: restart app
      service: {name: app, state: restarted}
