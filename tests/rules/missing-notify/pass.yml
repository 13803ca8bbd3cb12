---
- name: Writes that need no restart
  hosts: all
  tasks:
    - name: Write the config
      template: {src: app.j2, dest: /etc/app/app.conf}
      notify: restart app
    - file: {path: /etc/app/plugins, state: directory}
    - copy: {src: hook, dest: /etc/app/on-connect, mode: "0755"}
    - copy: {src: README, dest: /etc/app/README}
    - copy: {src: local.conf, dest: /etc/app/local.conf, force: false}
    - {copy: {src: stamp, dest: /etc/app/stamp}, changed_when: false}
    - {copy: {src: keys, dest: /etc/app/keys}, register: keys}
    - {copy: {src: app, dest: /etc/default/app}, notify: restart app}
    - copy: {src: grub, dest: /etc/default/grub}
  handlers:
    - name: restart app
      service: {name: app, state: restarted}
