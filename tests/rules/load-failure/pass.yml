- hosts: all
  tasks:
    - name: Write the config
      ansible.builtin.copy: {content: "port = 80\n", dest: /etc/app.conf}
      notify: restart app
  handlers:
    - name: restart app
      ansible.builtin.service: {name: app, state: restarted}
