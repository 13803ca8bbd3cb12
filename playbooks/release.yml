---
- name: End holds
  hosts: "{{ lookup('belfry.handlers.tool_host') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  vars_files:
    - vars/controller.yml
  tasks:
    - name: End holds  # noqa: run-once[task]
      belfry.handlers.release:
        # Written by .ci/generate-verbs from the declarations in _app/verbs.
        target: "{{ belfry_target | default(omit) }}"
        all: "{{ belfry_all | default(omit) }}"
        reason: "{{ belfry_reason | default(omit) }}"
      run_once: true
      tags: always
