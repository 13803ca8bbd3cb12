---
- name: A qualified notify
  hosts: all
  gather_facts: false
  roles: [wiki, shop]

- name: A parameter that the handler does not use
  hosts: all
  gather_facts: false
  roles:
    - {role: worker, queue: mail, size: 1}
    - {role: worker, queue: mail, size: 2}

- name: Two handlers that do the same
  hosts: all
  gather_facts: false
  roles: [shop, basket]
