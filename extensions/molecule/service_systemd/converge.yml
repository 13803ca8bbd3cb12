---
- name: Install a unit
  hosts: all
  gather_facts: "{{ with_facts | default(false) }}"
  gather_subset: [min]
  roles:
    - role: belfry.handlers.service
      belfry_service: app
  tasks:
    - name: Write the unit file
      ansible.builtin.copy:
        dest: /etc/systemd/system/app.service
        mode: "0644"
        content: |
          [Unit]
          DefaultDependencies=no
          [Service]
          ExecStartPre=/bin/sh -c 'echo start {{ version | default(1) }} >> /run/app.log'
          ExecStart=/bin/sleep infinity
          ExecReload=/bin/sh -c 'echo reload >> /run/app.log'
      notify: [restart app, daemon-reload app]
