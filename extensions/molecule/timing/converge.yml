---
- name: Replace a program while its service is stopped
  hosts: all
  gather_facts: false
  vars:
    home: "{{ work }}/{{ inventory_hostname }}"
  tasks:
    - name: Make the host's folder
      ansible.builtin.file:
        path: "{{ home }}"
        state: directory
        mode: "0755"

    - name: Replace the program
      ansible.builtin.copy:
        content: version 2
        dest: "{{ home }}/program"
        mode: "0755"
      notify: [Stop, Start, Reload, Migrate]
      vars:
        belfry_timing:
          Stop: before
          Migrate: immediately

    - name: Warm the cache
      ansible.builtin.copy:
        content: warm
        dest: "{{ home }}/cache"
        mode: "0644"
      notify: Publish

  handlers:
    - name: Reload
      ansible.builtin.fail:
        msg: The start should have absorbed this.

    - name: Start
      ansible.builtin.assert:
        that: (home ~ '/cache') is file
      vars:
        belfry_after: Publish
        belfry_absorbs: Reload

    - name: Publish
      ansible.builtin.debug:
        msg: Published

    - name: Migrate
      ansible.builtin.assert:
        that: (home ~ '/program') is file and (home ~ '/cache') is not file

    - name: Stop
      ansible.builtin.assert:
        that: (home ~ '/program') is not file
