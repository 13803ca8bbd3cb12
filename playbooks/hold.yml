---
- name: Hold handlers
  hosts: "{{ lookup('belfry.handlers.tool_host') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  vars_files:
    - vars/controller.yml
  tasks:
    - name: Hold handlers  # noqa: run-once[task] jinja[spacing]
      belfry.handlers.hold:
        # Written by .ci/generate-verbs from the declarations in _app/verbs.
        playbook: "{{ belfry_playbook | default(omit) }}"
        target: "{{ belfry_target | default(omit) }}"
        until: "{{ belfry_until | default(omit) }}"
        reason: "{{ belfry_reason | default(omit) }}"
      run_once: true
      tags: always
