---
- name: Configure the backends
  hosts: all
  gather_facts: false
  strategy: belfry.handlers.linear
  environment:
    PATH: "{{ parts }}/bin:/usr/sbin:/usr/bin:/sbin:/bin"
    HOME: "{{ home }}"
  vars:
    home: "{{ hosts_folder }}/{{ inventory_hostname }}"
    backend_port: "{{ (lookup('ansible.builtin.file', hosts_folder ~ '/ports.json') | from_json)[inventory_hostname] }}"
  roles:
    - role: belfry.handlers.service
      belfry_service: app
      belfry_service_manager: systemd
      belfry_service_validate: nginx -t -p {{ home }}/app -c nginx.conf -e error.log
      belfry_service_health_port: "{{ backend_port }}"
      belfry_service_serial: 1
      belfry_service_drain: tasks/drain.yml
      belfry_service_undrain: tasks/undrain.yml
  tasks:
    - name: Write nginx.conf
      ansible.builtin.template:
        src: nginx.conf.j2
        dest: "{{ home }}/app/nginx.conf"
        mode: "0644"
      notify: restart app
