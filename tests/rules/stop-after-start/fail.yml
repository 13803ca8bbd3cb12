---
- name: The classic case
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: [take down, migrate, bring up]
  handlers:
    - name: bring up
      service: name=app state=started
    - name: take down
      ansible.builtin.systemd: {name: app.service, state: stopped}
    - name: migrate
      command: /opt/app/migrate

- name: Equal templates
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: deployed
  handlers:
    - name: bring up
      command: systemctl restart {{ unit }}
      listen: deployed
    - name: take down
      shell: service {{unit}} stop > /dev/null
      listen: deployed

- name: A template may hide a start
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: deployed
  handlers:
    - name: bring up
      service: name=app state=started
      listen: deployed
    - name: take down
      ansible.builtin.systemd: {name: app.service, state: stopped}
      listen: deployed
    - name: bring up another
      service: {name: "{{ unit }}", state: started}
      listen: deployed
