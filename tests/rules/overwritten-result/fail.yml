---
- name: Two notifiers register one name
  hosts: all
  tasks:
    - name: Write the configs
      template: {src: worker.j2, dest: "/etc/worker/{{ item }}.conf"}
      loop: [mail, video]
      register: written
      notify: restart workers
    - name: Write the secrets
      template: {src: worker.j2, dest: "/etc/worker/{{ item }}.env"}
      loop: [mail, video]
      register: written
      notify: restart workers
  handlers:
    - name: restart workers
      service: {name: "worker-{{ item.item }}", state: restarted}
      loop: "{{ written.results | select('changed') }}"
