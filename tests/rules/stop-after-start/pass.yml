---
- name: In order
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: [take down, migrate, bring up]
  handlers:
    - name: take down
      ansible.builtin.systemd: {name: app.service, state: stopped}
    - name: migrate
      command: /opt/app/migrate
    - name: bring up
      service: name=app state=started

- name: Names that lie
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: deployed
  handlers:
    - name: start app
      service: {name: app, state: started}
      listen: deployed
    - name: stop app
      service: {name: app-old, state: stopped}
      listen: deployed

- name: Started again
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
    - name: bring back
      command: /etc/init.d/app start
      listen: deployed

- name: Started by its socket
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
    - name: listen
      systemd: name=app.socket state=started
      listen: deployed

- name: Conditional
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
      when: not enabled
      listen: deployed

- name: On another host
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
      delegate_to: standby
      listen: deployed

- name: Only a question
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
      check_mode: true
      listen: deployed

- name: Different loops
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: deployed
  handlers:
    - name: bring up
      service: {name: "{{ unit }}", state: started}
      loop: "{{ new }}"
      loop_control: {loop_var: unit}
      listen: deployed
    - name: take down
      service: {name: "{{ unit }}", state: stopped}
      loop: "{{ old }}"
      loop_control: {loop_var: unit}
      listen: deployed

- name: One log file
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: deployed
  handlers:
    - name: bring up
      shell: systemctl start new | tee /tmp/log
      listen: deployed
    - name: take down
      shell: systemctl stop old | tee /tmp/log
      listen: deployed

- name: Two users
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: deployed
  handlers:
    - name: bring up
      systemd: name=app scope=user state=started
      become_user: green
      listen: deployed
    - name: take down
      systemd: name=app scope=user state=stopped
      become_user: blue
      listen: deployed
