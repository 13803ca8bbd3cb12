---
- name: Report on a trace
  hosts: "{{ lookup('belfry.handlers.tool_host') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  vars_files:
    - vars/controller.yml
  tasks:
    - name: Report on a trace  # noqa: run-once[task]
      belfry.handlers.report:
        # Written by .ci/generate-verbs from the declarations in _app/verbs.
        trace: "{{ belfry_trace | default(omit) }}"
        run: "{{ belfry_run | default(omit) }}"
        format: "{{ belfry_format | default(omit) }}"
        output: "{{ belfry_output | default(omit) }}"
      run_once: true
      tags: always
