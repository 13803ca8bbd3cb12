- hosts: all
  tasks:
    - name: Write the site
      example.proxy.site: {listen: 80}
      notify: reload proxy
  handlers:
    - name: reload proxy
      example.proxy.reload:
