---
- name: Check the handlers
  hosts: "{{ lookup('belfry.handlers.tool_host') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  vars_files:
    - vars/controller.yml
  tasks:
    - name: Check the handlers  # noqa: run-once[task]
      belfry.handlers.check:
        # Written by .ci/generate-verbs from the declarations in _app/verbs.
        playbook: "{{ belfry_playbook | default(omit) }}"
        fix: "{{ belfry_fix | default(omit) }}"
        diff: "{{ belfry_diff | default(omit) }}"
        format: "{{ belfry_format | default(omit) }}"
        output: "{{ belfry_output | default(omit) }}"
        tags: "{{ belfry_tags | default(omit) }}"
        skip_tags: "{{ belfry_skip_tags | default(omit) }}"
        limit: "{{ belfry_limit | default(omit) }}"
        fail_on_unchecked: "{{ belfry_fail_on_unchecked | default(omit) }}"
        baseline: "{{ belfry_baseline | default(omit) }}"
        write_baseline: "{{ belfry_write_baseline | default(omit) }}"
      run_once: true
      tags: always
