---
- name: On the play
  hosts: all
  become: true
  tasks:
    - template: {src: app.j2, dest: /etc/app.conf}
      become: true
      notify: restart app
  handlers:
    - name: restart app
      service: {name: app, state: restarted}

- name: Logged in as root
  hosts: all
  remote_user: root
  tasks:
    - template: {src: app.j2, dest: /etc/app.conf}
      become: true
      notify: restart app
  handlers:
    - name: restart app
      service: {name: app, state: restarted}

- name: By a variable
  hosts: all
  vars: {ansible_become: true}
  tasks:
    - template: {src: app.j2, dest: /etc/app.conf}
      become: true
      notify: restart app
  handlers:
    - name: restart app
      service: {name: app, state: restarted}

- name: Handlers that need none, or have chosen
  hosts: all
  tasks:
    - template: {src: app.j2, dest: /etc/app.conf}
      become: true
      notify: restart app
  handlers:
    - {listen: restart app, systemd: {name: app, state: restarted, scope: user}}
    - {listen: restart app, command: sudo systemctl restart cache}
    - {listen: restart app, command: /opt/app/ping}
    - {listen: restart app, service: {name: mail, state: restarted}, become: false}
    - {listen: restart app, service: {name: proxy, state: restarted}, become: "{{ use_sudo }}"}

- name: Off by its variable
  hosts: all
  vars: {use_sudo: false}
  tasks:
    - template: {src: app.j2, dest: /etc/app.conf}
      become: "{{ use_sudo }}"
      notify: restart app
  handlers:
    - name: restart app
      service: {name: app, state: restarted}
