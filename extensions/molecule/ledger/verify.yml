---
- name: Verify
  hosts: all
  gather_facts: false
  tasks:
    - name: List what is owed  # noqa: run-once[task]
      belfry.handlers.owed:
        output: "{{ work }}/owed.json"
      run_once: true

    - name: Each service restarted once, with the new config, and nothing is owed
      ansible.builtin.assert:
        that:
          - lookup('file', work ~ '/' ~ inventory_hostname ~ '.log') == 'new config'
          - (lookup('file', work ~ '/owed.json') | from_json).owed == []
