---
- name: A deliberate trigger
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      debug:
      changed_when: stale
      notify: restart app
  handlers:
    - name: restart app
      debug:

- name: A block's notify
  hosts: all
  gather_facts: false
  tasks:
    - block:
        - stat: {path: /etc/app.conf}
        - command: /bin/true
        - meta: flush_handlers
      notify: restart app
    - {command: /opt/app/probe, register: probe, changed_when: false}
    - {command: /opt/app/import, register: imported}
    - {command: /bin/true, when: probe is changed or imported is changed, notify: restart app}
    - {command: /bin/true, when: probe.rc == 0, notify: restart app}
    - {systemd: {name: app, enabled: true, daemon_reload: true}, notify: restart app}
    - {systemd: {daemon_reload: true}, changed_when: true, notify: restart app}
    - {uri: {url: "http://app.example", dest: /etc/app.conf}, notify: restart app}
  handlers:
    - name: restart app
      debug:
