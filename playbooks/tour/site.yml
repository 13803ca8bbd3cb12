---
- name: Web tier
  hosts: web
  gather_facts: false
  roles:
    - nginx
    - role: php
      when: php_enabled
      vars:
        # The tour is there to show this skip.
        belfry_ignore: inherited-condition  # noqa: var-naming[no-role-prefix]
  tasks:
    - name: Install CA certificate
      ansible.builtin.copy:
        content: Certificate number {{ serial_number | default(1) }}
        dest: "{{ playbook_dir }}/{{ inventory_hostname }}.pem"
        mode: "0644"
      notify: certificates updated

    - name: Install PHP module
      ansible.builtin.assert:
        that: inventory_hostname != full_disk | default('')
        fail_msg: No space left on device
        quiet: true
