---
- name: Two services
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: deployed
  handlers:
    - name: restart app
      service: {name: app, state: restarted}
      listen: deployed
    - name: reload nginx
      service: {name: nginx, state: reloaded}
      listen: deployed

- name: Absorbed
  hosts: all
  gather_facts: false
  strategy: belfry.handlers.linear
  tasks:
    - name: Deploy
      command: /bin/true
      notify: deployed
  handlers:
    - name: restart nginx
      service: {name: nginx, state: restarted}
      vars: {belfry_absorbs: reload nginx}
      listen: deployed
    - name: reload nginx
      service: {name: nginx, state: reloaded}
      listen: deployed
