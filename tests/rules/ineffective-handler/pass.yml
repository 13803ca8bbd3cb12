---
- name: Handlers that fit their changes
  hosts: all
  tasks:
    - template: {src: compose.j2, dest: /opt/shop/compose.yml}
      notify: recreate shop
    - template: {src: mounted.j2, dest: /opt/shop/web.ini}
      notify: restart shop
    - cisco.ios.ios_config: {lines: [ntp server 192.0.2.1]}
      notify: save
  handlers:
    - name: recreate shop
      shell: cd /opt/shop && docker compose up -d
    - name: restart shop
      community.docker.docker_compose_v2: {project_src: /opt/shop, state: restarted}
    - name: save
      cisco.ios.ios_config: {save_when: modified}
