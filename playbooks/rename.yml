---
- name: Follow a renamed host
  hosts: "{{ lookup('belfry.handlers.tool_host') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  vars_files:
    - vars/controller.yml
  tasks:
    - name: Follow a renamed host  # noqa: run-once[task]
      belfry.handlers.rename:
        # Written by .ci/generate-verbs from the declarations in _app/verbs.
        old_host: "{{ belfry_old_host | default(omit) }}"
        new_host: "{{ belfry_new_host | default(omit) }}"
      run_once: true
      tags: always
