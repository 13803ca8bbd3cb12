---
- name: The condition in other words
  hosts: all
  gather_facts: false
  roles:
    - role: proxy
      when: public | bool
  tasks:
    - name: Renew the certificate
      command: /bin/true
      when: (public|bool) and expired
      notify: reload proxy

- name: Through a chain
  hosts: all
  gather_facts: false
  roles:
    - role: proxy
      when: public | bool
  tasks:
    - name: Deploy
      command: /bin/true
      when: public | bool
      notify: bundle
  handlers:
    - name: bundle
      command: /bin/true
      notify: reload proxy
      vars: {belfry_ignore: backward-notify}

- name: Its own condition
  hosts: all
  gather_facts: false
  tasks:
    - name: Deploy
      command: /bin/true
      notify: reload proxy
  handlers:
    - name: reload proxy
      debug:
      when: public
