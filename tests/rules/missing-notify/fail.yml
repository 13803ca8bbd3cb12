---
- name: A certificate that a template names
  hosts: all
  vars: {certificate: /etc/ssl/certs/site.crt}
  tasks:
    - name: Install the certificate
      copy: {src: site.crt, dest: /etc/ssl/certs/site.crt}
    - copy: {src: old.crt, dest: /etc/ssl/certs/old.crt}
    - name: Write the site
      template: {src: site.j2, dest: /etc/nginx/conf.d/site.conf}
      notify: reload nginx
  handlers:
    - name: reload nginx
      service: {name: nginx, state: reloaded}

- name: One folder
  hosts: all
  tasks:
    - name: Write the config
      template: {src: app.j2, dest: /etc/app/app.conf}
      notify: restart app
    - name: Write the limits
      copy: {src: limits.conf, dest: /etc/app/limits.conf}
  handlers:
    - name: restart app
      service: {name: app, state: restarted}
