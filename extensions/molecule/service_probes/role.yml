---
- name: Restart through the service role, which verifies at once
  hosts: h1
  gather_facts: false
  roles:
    - role: belfry.handlers.service
      belfry_service: verified
      belfry_service_manager: systemd
  tasks:
    - name: Configure verified
      ansible.builtin.lineinfile: {path: /srv/verified/etc/conf, line: "# two"}
      notify: restart verified
