---
- name: A flush before the start
  hosts: all
  tasks:
    - name: Write the config
      template: {src: app.j2, dest: /etc/app.conf}
      notify: restart app
    - meta: flush_handlers
    - name: Start the app
      service: {name: app, state: started, enabled: true}
  handlers:
    - name: restart app
      service: {name: app, state: restarted}

- name: Configured after the start
  hosts: all
  tasks:
    - name: Start the app
      service: {name: app, state: started, enabled: true}
    - name: Write the config
      template: {src: app.j2, dest: /etc/app.conf}
      notify: restart app
  handlers:
    - name: restart app
      service: {name: app, state: restarted}

- name: The handler asks what the start did
  hosts: all
  tasks:
    - name: Write the config
      template: {src: app.j2, dest: /etc/app.conf}
      notify: restart app
    - name: Start the app
      service: {name: app, state: started, enabled: true}
      register: started
  handlers:
    - name: restart app
      service: {name: app, state: restarted}
      when: started is not changed
