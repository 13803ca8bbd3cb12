---
- name: The notifier's variable
  hosts: all
  tasks:
    - name: Write the config
      template: {src: worker.j2, dest: /etc/worker.conf}
      vars: {queue: mail}
      notify: restart worker
  handlers:
    - name: restart worker
      service: {name: "worker-{{ queue }}", state: restarted}

- name: The notifier's item
  hosts: all
  tasks:
    - name: Write the configs
      template: {src: worker.j2, dest: "/etc/worker/{{ item }}.conf"}
      loop: [mail, video]
      notify: restart worker
  handlers:
    - name: restart worker
      service: {name: "worker-{{ item }}", state: restarted}
