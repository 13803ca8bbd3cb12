---
- name: In order
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: deployed
  handlers:
    - name: test nginx
      command: nginx -t
      listen: deployed
    - name: reload nginx
      service: {name: nginx, state: reloaded}
      listen: deployed

- name: Another service
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: deployed
  handlers:
    - name: restart the exporter
      service: {name: nginx-exporter, state: restarted}
      listen: deployed
    - name: test nginx
      command: nginx -t
      listen: deployed
    - name: reload nginx
      service: {name: nginx, state: reloaded}
      listen: deployed

- name: No shared notifier
  hosts: all
  gather_facts: false
  pre_tasks:
    - name: Install
      command: /bin/true
      notify: test nginx
  tasks:
    - name: Deploy
      command: /bin/true
      notify: reload nginx
  handlers:
    - name: reload nginx
      service: {name: nginx, state: reloaded}
    - name: test nginx
      command: nginx -t
