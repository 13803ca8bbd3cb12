---
- name: A letter short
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

- name: An underscore for a hyphen
  hosts: all
  tasks:
    - name: Start the service
      service: {name: node-exporter, state: started}
    - name: Write the config
      template: {src: app.j2, dest: /etc/app.conf}
      notify: restart it
  handlers:
    - name: restart it
      service: {name: node_exporter, state: restarted}
