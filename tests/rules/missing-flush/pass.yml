---
- name: Flushed first
  hosts: all
  vars: {app_port: 8443}
  tasks:
    - name: Write the config
      copy: {content: "listen {{ app_port }}", dest: /etc/app.conf}
      notify: restart app
    - meta: flush_handlers
    - name: Check the app
      uri: {url: "http://localhost:{{ app_port }}/health"}
  handlers:
    - name: restart app
      service: {name: app, state: restarted}

- name: It only asks
  hosts: all
  vars: {app_port: 8443}
  tasks:
    - name: Write the config
      copy: {content: "listen {{ app_port }}", dest: /etc/app.conf}
      notify: restart app
    - name: Check the app
      uri: {url: "http://localhost:{{ app_port }}/health"}
      failed_when: false
  handlers:
    - name: restart app
      service: {name: app, state: restarted}

- name: On another host
  hosts: all
  vars: {app_port: 8443}
  tasks:
    - name: Write the config
      copy: {content: "listen {{ app_port }}", dest: /etc/app.conf}
      notify: restart app
    - name: Check the app
      uri: {url: "http://localhost:{{ app_port }}/health"}
      delegate_to: proxy
  handlers:
    - name: restart app
      service: {name: app, state: restarted}
