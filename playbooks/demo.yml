---
- name: Take the tour
  hosts: "{{ lookup('belfry.handlers.tool_host') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  vars_files:
    - vars/controller.yml
  tasks:
    - name: Take the tour  # noqa: run-once[task]
      belfry.handlers.demo:
      run_once: true
      tags: always
