---
- name: Compare the trace with what happened
  hosts: all
  gather_facts: false
  vars:
    events: "{{ lookup('ansible.builtin.file', work ~ '/trace.jsonl').splitlines() | map('from_json') }}"
    outcomes: "{{ events | selectattr('event', '==', 'outcome') | selectattr('host', '==', inventory_hostname) }}"
    loads: "{{ inventory_hostname == 'web1' }}"
  tasks:
    - name: The handler acted in the first run, and was not notified in the second
      ansible.builtin.assert:
        that:
          - (outcomes | map(attribute='status') | list)[-2:] == ['ran' if loads else 'skipped', 'not_notified']
          - ((work ~ '/' ~ inventory_hostname ~ '/loaded.conf') is file) == loads

    - name: The converge loaded it where it should, and lost nothing
      belfry.handlers.verify:
        run: -2
        hosts: web1
        ran: Load the configuration
        nothing_lost: true

    - name: The idempotence run loaded nothing
      belfry.handlers.verify:
        run: last
        not_ran: Load the configuration
