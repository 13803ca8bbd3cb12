---
- name: A flush between
  hosts: all
  tasks:
    - name: Write the configs
      template: {src: worker.j2, dest: "/etc/worker/{{ item }}.conf"}
      loop: [mail, video]
      register: written
      notify: restart workers
    - meta: flush_handlers
    - name: Write the secrets
      template: {src: worker.j2, dest: "/etc/worker/{{ item }}.env"}
      loop: [mail, video]
      register: written
      notify: restart workers
  handlers:
    - name: restart workers
      service: {name: "worker-{{ item.item }}", state: restarted}
      loop: "{{ written.results | select('changed') }}"

- name: Only one of two includes is loaded
  hosts: all
  tasks:
    - {include_tasks: write.yml, when: "ansible_os_family == 'Debian'"}
    - {include_tasks: write.yml, when: "ansible_os_family == 'RedHat'"}
  handlers:
    - name: restart workers
      service: {name: "worker-{{ item.item }}", state: restarted}
      loop: "{{ written.results | select('changed') }}"

- name: An include picks one of two files
  hosts: all
  tasks:
    - include_tasks: "on-{{ ansible_os_family }}.yml"
  handlers:
    - name: restart workers
      service: {name: "worker-{{ item.item }}", state: restarted}
      loop: "{{ written.results | select('changed') }}"
