---
# Runs ansible-playbook with `arguments`, and checks its exit code and which units it has started or reloaded.
- name: Act by hand
  ansible.builtin.command:
    cmd: bash -s {{ by_hand }}
    stdin: "{{ lookup('ansible.builtin.file', 'by_hand') }}"
  when: by_hand is defined
  changed_when: true

- name: Run {{ arguments }}
  ansible.builtin.shell:
    cmd: |
      rm -f trace.jsonl
      : > machine/root/var/tmp/acts
      RUN=$$ exec ansible-playbook {{ arguments }} -i {{ playbook_dir }}/inventory.yml -e molecule_ephemeral_directory="$PWD"
    chdir: "{{ folder }}"
  delegate_to: localhost
  environment:
    ANSIBLE_CALLBACKS_ENABLED: belfry.handlers.trace,belfry.handlers.ledger
    ANSIBLE_BELFRY_LEDGER: "{{ folder }}/ledger.db"
    ANSIBLE_BELFRY_TRACE_FILE: "{{ folder }}/trace.jsonl"
  register: run
  changed_when: true
  failed_when: false

- name: Check what it did
  ansible.builtin.assert:
    that:
      - run.rc == exit_code
      - acted | sort == acts | default([]) | sort
      - outcomes | default({}) | dict2items | difference(found | dict2items) == []
      - says | default([]) | reject('in', run.stdout) | list == []
    fail_msg: "Found {{ [run.rc, acted, found, run.stdout_lines[-40:], run.stderr] }}"
  vars:
    acted: "{{ lookup('ansible.builtin.file', folder ~ '/machine/root/var/tmp/acts').split() }}"
    events: "{{ lookup('ansible.builtin.file', folder ~ '/trace.jsonl').splitlines() | map('from_json') }}"
    ended: "{{ events | selectattr('event', '==', 'outcome') }}"
    whose: "{{ ended | map(attribute='host') | zip(ended | map(attribute='handler')) | map('join', ' ') }}"
    how: "{{ ended | map(attribute='status') | zip(ended | map(attribute='reason')) | map('select') | map('join', ' ') }}"
    # By host and handler, the last outcome.
    found: "{{ dict(whose | zip(how)) }}"
