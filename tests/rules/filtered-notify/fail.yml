---
- name: The condition knows one of two notifiers
  hosts: all
  tasks:
    - name: Write the config
      template: {src: app.j2, dest: /etc/app.conf}
      register: config
      notify: restart app
    - name: Write the key
      copy: {src: app.key, dest: /etc/app.key}
      notify: restart app
  handlers:
    - name: restart app
      service: {name: app, state: restarted}
      when: config is changed
