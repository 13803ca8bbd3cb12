---
- name: Forget debts
  hosts: "{{ lookup('belfry.handlers.tool_host') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  vars_files:
    - vars/controller.yml
  tasks:
    - name: Forget debts  # noqa: run-once[task]
      belfry.handlers.forget:
        # Written by .ci/generate-verbs from the declarations in _app/verbs.
        ids: "{{ belfry_ids | default(omit) }}"
        all: "{{ belfry_all | default(omit) }}"
        expired: "{{ belfry_expired | default(omit) }}"
        all_scopes: "{{ belfry_all_scopes | default(omit) }}"
        reason: "{{ belfry_reason | default(omit) }}"
      run_once: true
      tags: always
