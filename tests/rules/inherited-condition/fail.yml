---
- name: Notified without the condition
  hosts: all
  gather_facts: false
  roles:
    - role: proxy
      when: public | bool
  tasks:
    - name: Renew the certificate
      command: /bin/true
      notify: reload proxy
