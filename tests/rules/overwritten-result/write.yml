---
- name: Write the configs
  template: {src: worker.j2, dest: "/etc/worker/{{ item }}.conf"}
  loop: [mail, video]
  register: written
  notify: restart workers
