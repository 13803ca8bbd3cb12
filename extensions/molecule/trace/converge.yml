---
- name: Configure the application
  hosts: all
  gather_facts: false
  tasks:
    - name: Make the host's folder
      ansible.builtin.file:
        path: "{{ work }}/{{ inventory_hostname }}"
        state: directory
        mode: "0755"

    - name: Write the configuration
      ansible.builtin.copy:
        content: "port = 8080\n"
        dest: "{{ work }}/{{ inventory_hostname }}/app.conf"
        mode: "0644"
      notify: configuration changed

  handlers:
    - name: Load the configuration
      ansible.builtin.copy:
        src: "{{ work }}/{{ inventory_hostname }}/app.conf"
        dest: "{{ work }}/{{ inventory_hostname }}/loaded.conf"
        mode: "0644"
      when: inventory_hostname == 'web1'
      listen: configuration changed
