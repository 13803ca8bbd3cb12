---
- name: Configure the service
  hosts: all
  gather_facts: false
  tasks:
    - name: Write the config
      ansible.builtin.copy:
        content: "new config\n"
        dest: "{{ work }}/{{ inventory_hostname }}.conf"
        mode: "0644"
      notify: Restart the service

    - name: Leave early
      ansible.builtin.meta: end_host
      when: inventory_hostname == cut_short | default('')
  handlers:
    - name: Restart the service
      ansible.builtin.shell:
        cmd: cat {{ inventory_hostname }}.conf >> {{ inventory_hostname }}.log
        chdir: "{{ work }}"
      changed_when: true
