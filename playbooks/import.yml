---
- name: Import a ledger
  hosts: "{{ lookup('belfry.handlers.tool_host') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  vars_files:
    - vars/controller.yml
  tasks:
    - name: Import a ledger  # noqa: run-once[task]
      belfry.handlers.import:
        # Written by .ci/generate-verbs from the declarations in _app/verbs.
        source: "{{ belfry_source | default(omit) }}"
        from_scope: "{{ belfry_from_scope | default(omit) }}"
      run_once: true
      tags: always
