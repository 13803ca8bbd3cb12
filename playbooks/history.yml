---
- name: Show the history
  hosts: "{{ lookup('belfry.handlers.tool_host') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  vars_files:
    - vars/controller.yml
  tasks:
    - name: Show the history  # noqa: run-once[task]
      belfry.handlers.history:
        # Written by .ci/generate-verbs from the declarations in _app/verbs.
        handler: "{{ belfry_handler | default(omit) }}"
        since: "{{ belfry_since | default(omit) }}"
        format: "{{ belfry_format | default(omit) }}"
        output: "{{ belfry_output | default(omit) }}"
      run_once: true
      tags: always
