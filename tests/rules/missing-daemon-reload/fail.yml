---
- name: A unit
  hosts: all
  tasks:
    - name: Write the unit
      template: {src: app.j2, dest: /etc/systemd/system/app.service}
      notify: restart app
  handlers:
    - name: restart app
      service: {name: app, state: restarted}

- name: A drop-in, through variables and a loop
  hosts: all
  vars:
    app: {unit: app}
    drop_ins: "/etc/systemd/system/{{ app.unit }}.service.d"
  tasks:
    - name: Write the drop-ins
      template: {src: "{{ item.name }}.j2", dest: "{{ drop_ins }}/{{ item.name }}"}
      loop: [{name: limits.conf}]
      notify: restart app
  handlers:
    - name: restart app
      service: {name: app, state: restarted}
