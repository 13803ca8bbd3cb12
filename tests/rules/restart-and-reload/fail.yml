---
- name: Both
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: deployed
  handlers:
    - name: restart nginx
      service: {name: nginx, state: restarted}
      listen: deployed
    - name: reload nginx
      command: nginx -s reload
      listen: deployed
