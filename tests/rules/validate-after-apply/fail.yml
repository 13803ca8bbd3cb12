---
- name: Too late
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: deployed
  handlers:
    - name: reload nginx
      service: {name: nginx, state: reloaded}
      listen: deployed
    - name: test nginx
      command: nginx -t
      listen: deployed
