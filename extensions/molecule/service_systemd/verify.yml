---
- name: Change the unit, without facts
  ansible.builtin.import_playbook: converge.yml
  vars:
    version: 2

- name: Change the unit, with facts
  ansible.builtin.import_playbook: converge.yml
  vars:
    version: 3
    with_facts: true

- name: Reload the unit, and a service of another manager
  hosts: all
  gather_facts: false
  roles:
    - role: belfry.handlers.service
      belfry_service: app
      belfry_service_keep_stopped: true
    - role: belfry.handlers.service
      belfry_service: legacy
      belfry_service_manager: sysvinit
  tasks:
    - name: Note the process
      ansible.builtin.command: systemctl show --property MainPID,InvocationID app # noqa: command-instead-of-module
      register: before
      changed_when: true
      notify: reload app

    - name: Write an init script
      ansible.builtin.copy:
        dest: /etc/init.d/legacy
        mode: "0755"
        content: |
          #!/bin/sh
          [ "$1" = status ] && echo running || echo legacy "$1" >> /run/app.log
      notify: reload legacy
  post_tasks:
    - name: Look at the process again
      ansible.builtin.command: systemctl show --property MainPID,InvocationID app # noqa: command-instead-of-module
      register: after
      changed_when: false

    - name: Read what ran
      ansible.builtin.command: cat /run/app.log
      register: log
      changed_when: false

    - name: Each restart used the new unit file, and the reload kept the process
      ansible.builtin.assert:
        that:
          - log.stdout_lines == ['start 1', 'start 2', 'start 3', 'reload', 'legacy reload']
          - after.stdout == before.stdout
        fail_msg: "{{ [log.stdout, before.stdout, after.stdout] }}"
