---
- name: Two roles
  hosts: all
  gather_facts: false
  roles: [blog, shop]

- name: The same mistake again
  hosts: all
  gather_facts: false
  roles: [blog, shop]

- name: Two uses of a role
  hosts: all
  gather_facts: false
  roles:
    - {role: worker, queue: mail}
    - {role: worker, queue: video}
