---
- name: changed_when
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      changed_when: false
      notify: restart app
  handlers:
    - name: restart app
      debug:

- name: A module
  hosts: all
  gather_facts: false
  tasks:
    - name: Remember
      set_fact: {stale: true}
      notify: restart app
  handlers:
    - name: restart app
      debug:

- name: A daemon-reload, a request, a flush and a whole block
  hosts: all
  gather_facts: false
  tasks:
    - name: Reload systemd
      systemd: daemon_reload=yes
      notify: restart app
    - name: Post the settings
      uri: {url: "http://app.example", method: POST}
      notify: restart app
    - name: Flush
      meta: flush_handlers
      notify: restart app
    - notify: restart app
      block:
        - name: Look
          stat: {path: /etc/app.conf}
  handlers:
    - name: restart app
      debug:

- name: It waits for a change that is never reported
  hosts: all
  gather_facts: false
  tasks:
    - name: Write the launcher
      copy: {src: launcher, dest: /opt/app/launcher}
      register: launcher
      changed_when: false
    - name: Restart for a new launcher
      command: /bin/true
      when: launcher.changed
      notify: restart app
  handlers:
    - name: restart app
      debug:
