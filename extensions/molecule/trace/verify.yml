---
- name: Compare the trace with what happened
  hosts: all
  gather_facts: false
  vars:
    events: "{{ lookup('ansible.builtin.file', work ~ '/trace.jsonl').splitlines() | map('from_json') }}"
    outcomes: "{{ events | selectattr('event', '==', 'outcome') | selectattr('host', '==', inventory_hostname) }}"
    loads: "{{ inventory_hostname == 'web1' }}"
  tasks:
    - name: The handler acted where its condition held
      ansible.builtin.assert:
        that:
          - (outcomes | map(attribute='status') | reject('==', 'not_notified') | list)[-1] == ('ran' if loads else 'skipped')
          - ((work ~ '/' ~ inventory_hostname ~ '/loaded.conf') is file) == loads

    - name: The converge loaded it where it should, and lost nothing
      belfry.handlers.verify:
        run: last_notified
        hosts: web1
        ran: Load the configuration
        nothing_lost: true

    - name: The converge loaded nothing elsewhere
      belfry.handlers.verify:
        run: last_notified
        hosts: web2
        not_ran: Load the configuration
