- hosts: all
  roles: [example.proxy]
  tasks:
    - name: Write the site
      ansible.builtin.copy: {content: "listen 80\n", dest: /etc/proxy/site.conf}
      notify: reload proxy
