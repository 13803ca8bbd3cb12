---
- name: List what is owed
  hosts: "{{ lookup('belfry.handlers.tool_host') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  vars_files:
    - vars/controller.yml
  tasks:
    - name: List what is owed  # noqa: run-once[task]
      belfry.handlers.owed:
        # Written by .ci/generate-verbs from the declarations in _app/verbs.
        forget: "{{ belfry_forget | default(omit) }}"
        reason: "{{ belfry_reason | default(omit) }}"
        all_scopes: "{{ belfry_all_scopes | default(omit) }}"
        format: "{{ belfry_format | default(omit) }}"
        output: "{{ belfry_output | default(omit) }}"
        exit_code: "{{ belfry_exit_code | default(omit) }}"
      run_once: true
      tags: always
