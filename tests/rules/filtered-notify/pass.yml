---
- name: It knows both
  hosts: all
  tasks:
    - name: Write the config
      template: {src: app.j2, dest: /etc/app.conf}
      register: config
      notify: restart app
    - name: Write the key
      copy: {src: app.key, dest: /etc/app.key}
      register: key
      notify: restart app
  handlers:
    - name: restart app
      service: {name: app, state: restarted}
      when: config is changed or key.changed | bool

- name: It can hold without a change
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
      when: config is changed or forced

- name: The second changes only with the first
  hosts: all
  tasks:
    - name: Write the config
      template: {src: app.j2, dest: /etc/app.conf}
      register: config
      notify: restart app
    - name: Write the key
      copy: {src: app.key, dest: /etc/app.key}
      when: config is changed
      notify: restart app
  handlers:
    - name: restart app
      service: {name: app, state: restarted}
      when: config is changed

- name: It asks for the lack of a change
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
      when: config is not changed
