---
- name: On the notifier's block only
  hosts: all
  tasks:
    - become: true
      block:
        - name: Write the config
          template: {src: app.j2, dest: /etc/app.conf}
          notify: restart app
  handlers:
    - name: restart app
      service: {name: app, state: restarted}

- name: By a variable
  hosts: all
  vars: {use_sudo: true}
  tasks:
    - name: Write the rules
      template: {src: rules.j2, dest: /etc/iptables/rules.v4}
      become: "{{ use_sudo }}"
      notify: load the rules
  handlers:
    - name: load the rules
      command: iptables-restore /etc/iptables/rules.v4
