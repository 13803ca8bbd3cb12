---
- name: An alias
  hosts: all
  tasks:
    - name: Start the service
      service: {name: chrony, state: started}
    - name: Write the config
      template: {src: app.j2, dest: /etc/app.conf}
      notify: restart it
  handlers:
    - name: restart it
      service: {name: chronyd, state: restarted}

- name: Its sibling
  hosts: all
  tasks:
    - name: Start the service
      service: {name: smbd, state: started}
    - name: Write the config
      template: {src: app.j2, dest: /etc/app.conf}
      notify: restart it
  handlers:
    - name: restart it
      service: {name: nmbd, state: restarted}

- name: Another version
  hosts: all
  tasks:
    - name: Start the service
      service: {name: iptables, state: started}
    - name: Write the config
      template: {src: app.j2, dest: /etc/app.conf}
      notify: restart it
  handlers:
    - name: restart it
      service: {name: ip6tables, state: restarted}

- name: One platform's name
  hosts: all
  tasks:
    - name: Start the service
      service: {name: influxdb, state: started}
    - name: Write the config
      template: {src: app.j2, dest: /etc/app.conf}
      notify: restart it
  handlers:
    - name: restart it
      service: {name: influxd, state: restarted}
      when: ansible_system == 'FreeBSD'
