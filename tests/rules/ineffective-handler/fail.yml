---
- name: Handlers that apply nothing
  hosts: all
  tasks:
    - name: Write the compose file
      template: {src: compose.j2, dest: /opt/shop/compose.yml}
      notify: restart shop
    - name: Set the time server
      cisco.ios.ios_config: {lines: [ntp server 192.0.2.1]}
      notify: save
  handlers:
    - name: restart shop
      command: docker compose restart
      args: {chdir: /opt/shop}
    - name: save
      cisco.ios.ios_config: {save_when: changed}
