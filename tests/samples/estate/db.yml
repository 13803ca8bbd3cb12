- hosts: db
  tasks:
    - name: Configure postgres
      ansible.builtin.copy: {content: port = 5432, dest: /etc/postgresql/postgresql.conf}
      notify: restart postgres
  handlers:
    - name: Restart postgres
      ansible.builtin.systemd: {name: postgresql, state: restarted}
