---
- name: Configure the web hosts
  hosts: all
  gather_facts: false
  environment:
    PATH: "{{ playbook_dir }}/bin:/usr/sbin:/usr/bin:/sbin:/bin"
  vars:
    home: "{{ hosts_folder }}/{{ inventory_hostname }}"
    belfry_service_manager: systemd
  roles:
    - site
    - role: belfry.handlers.service
      belfry_service: site
      belfry_service_validate: nginx -t -p {{ home }}/site -c nginx.conf -e error.log
    - api
    - role: belfry.handlers.service
      belfry_service: api
  tasks:
    - name: Write nginx.conf
      ansible.builtin.template:
        src: nginx.conf.j2
        dest: "{{ home }}/{{ item }}/nginx.conf"
        mode: "0644"
      loop: [site, api]
      notify: restart {{ item }}
      tags: install

    - name: Write the certificate
      ansible.builtin.lineinfile:
        path: "{{ home }}/certificate.conf"
        regexp: ^set
        line: set $certificate {{ certificate | default('cert1') }};
        create: true
        mode: "0644"
      notify: certificates updated
      tags: certificate

    - name: Write the title
      ansible.builtin.lineinfile:
        path: "{{ home }}/site-title.conf"
        regexp: ^set
        line: set $title {{ title | default('title1') }};
        create: true
        mode: "0644"
      notify: restart site
      tags: content

    - name: Write the text
      ansible.builtin.lineinfile:
        path: "{{ home }}/site-text.conf"
        regexp: ^set
        line: set $text {{ text | default('text1') }};
        create: true
        mode: "0644"
      notify: restart site
      tags: content

    - name: Lose an sshd before the flush
      ansible.builtin.command:
        argv: "{{ web_hosts + ['stop-sshd', inventory_hostname] }}"
      delegate_to: localhost
      when: inventory_hostname == lose | default('')
      changed_when: true
      tags: always
      vars:
        belfry_needed: false
