---
- name: See what a run makes of the host's answers
  hosts: h1
  gather_facts: false
  vars_files: [expected.yml]
  vars:
    folder: "{{ molecule_ephemeral_directory }}"
    wanted: "{{ dict(traps | map('regex_replace', '^', 'h1 ') | zip(traps.values() | map(attribute='want'))) }}"
  tasks:
    - name: Write playbooks with a task and a handler for each unit
      ansible.builtin.template:
        src: traps.yml.j2
        dest: "{{ folder }}/{{ item.name }}.yml"
        mode: "0644"
      delegate_to: localhost
      loop:
        # A watch after each replay would add a minute.
        - {name: replays, traps: "{{ replays }}", verify: false}
        - {name: restarts, traps: "{{ restarts }}", verify: true}
      loop_control:
        label: "{{ item.name }}"

    - name: Lose the restarts
      ansible.builtin.include_tasks: run.yml
      vars:
        arguments: replays.yml -e broken=true
        exit_code: 2

    - name: A replay is left out only where the unit is proved to have loaded the change
      ansible.builtin.include_tasks: run.yml
      vars:
        by_hand: after_the_loss
        arguments: replays.yml
        exit_code: 0
        traps: "{{ replays }}"
        outcomes: "{{ wanted }}"
        acts: "{{ replays | dict2items | selectattr('value.want', '==', 'ran') | map(attribute='key') | difference(['crashed']) }}"
        says: [0 still owed]

    - name: A unit that dies or loops is found at the end of the play, or at once by the service role
      ansible.builtin.include_tasks: run.yml
      vars:
        arguments: restarts.yml {{ playbook_dir }}/role.yml
        exit_code: 2
        traps: "{{ restarts }}"
        outcomes: "{{ wanted | combine({'h1 verified: restart': 'failed not_running'}) }}"
        acts: [dying, own-dying, leaky-umbrella, leaky-part, excused, finished, idle, nginx-port-taken, verified]
        says: [journalctl -u dying -n 50, journalctl --user -u own-dying -n 50, in a crash loop]

    - name: A rerun restarts none of them, and settles those that are up again
      ansible.builtin.include_tasks: run.yml
      vars:
        by_hand: mend_some
        arguments: restarts.yml {{ playbook_dir }}/role.yml
        exit_code: 0
        outcomes: {"h1 verified: restart": skipped already_loaded}
        says: [is up again, 2 still owed]

    - name: Leave two doubts
      ansible.builtin.include_tasks: run.yml
      vars:
        arguments: "{{ playbook_dir }}/hosts.yml -e killed=true"
        exit_code: -9

    - name: Each file decides its doubt, and a rollout halts when an earlier batch has died
      ansible.builtin.include_tasks: run.yml
      vars:
        arguments: "{{ playbook_dir }}/hosts.yml"
        exit_code: 2
        outcomes:
          h1 Restart doubted: ran
          h1 Restart rolled: died
          h2 Restart rolled: ran
          h3 Restart rolled: lost rollout_halted
        acts: [doubted-h1, rolled-h1, rolled-h2]
        says: [was cut off before it changed its file]
