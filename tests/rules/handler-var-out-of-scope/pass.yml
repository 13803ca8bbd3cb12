---
- name: The play has it too
  hosts: all
  vars: {queue: all}
  tasks:
    - template: {src: worker.j2, dest: /etc/worker.conf}
      vars: {queue: mail}
      notify: restart worker
  handlers:
    - name: restart worker
      service: {name: "worker-{{ queue }}", state: restarted}

- name: A fact has it too
  hosts: all
  tasks:
    - set_fact: {lane: all}
    - template: {src: worker.j2, dest: /etc/worker.conf}
      vars: {lane: mail}
      notify: restart worker
  handlers:
    - name: restart worker
      service: {name: "worker-{{ lane }}", state: restarted}

- name: The hosts have it too
  hosts: all
  tasks:
    - template: {src: worker.j2, dest: /etc/worker.conf}
      vars: {pool: mail}
      notify: restart worker
  handlers:
    - name: restart worker
      service: {name: "worker-{{ pool }}", state: restarted}

- name: A file that the play loads has it too
  hosts: all
  tasks:
    - include_vars: late.yml
    - template: {src: worker.j2, dest: /etc/worker.conf}
      vars: {shift: mail}
      notify: restart worker
  handlers:
    - name: restart worker
      service: {name: "worker-{{ shift }}", state: restarted}

- name: It has a default
  hosts: all
  tasks:
    - template: {src: worker.j2, dest: /etc/worker.conf}
      vars: {queue: mail}
      notify: restart worker
  handlers:
    - name: restart worker
      service: {name: "worker-{{ queue | default('all') }}", state: restarted}

- name: The handler's own item
  hosts: all
  tasks:
    - template: {src: worker.j2, dest: "/etc/worker/{{ item }}.conf"}
      loop: [mail, video]
      notify: restart worker
  handlers:
    - name: restart worker
      service: {name: "worker-{{ item }}", state: restarted}
      loop: [mail, video]
