---
- name: Hold a restart, deliver it, and read the history
  hosts: localhost
  gather_facts: false
  environment:
    PYTHONPATH: "{{ playbook_dir }}/../../../src"
  vars:
    belfry: ["{{ ansible_playbook_python }}", -m, belfry_handlers]
    inventory: [-i, "{{ parts }}/inventory.yml"]
    hold: [-e, belfry_hold="restart site"]
  tasks:
    - name: Change the title, and hold the restart
      ansible.builtin.command:
        argv: "{{ deploy + ['-t', 'content', '-e', 'title=title2'] + hold }}"
      register: watched
      changed_when: true

    - name: The old processes still run, with their connections and the old title
      ansible.builtin.assert:
        that:
          - seen.rc == 0
          - seen.output is search('HELD.*restart site')
          - seen[item].site == dict(actions=[], same_master=true, connection_kept=true, page='title1 text1 cert1')
        fail_msg: "{{ seen | to_nice_yaml }}"
      loop: "{{ groups.all }}"

    - name: Deliver on web1
      ansible.builtin.command:
        argv: "{{ web_hosts + ['watch'] + belfry + ['deliver', parts ~ '/site.yml', '-l', 'web1'] + inventory }}"
      register: watched
      changed_when: true

    - name: A new process serves the new title there, after its config test, and nothing else was touched
      ansible.builtin.assert:
        that:
          - seen.rc == 0
          - seen.output is search('test config. [*]+\\schanged. .web1')
          - seen.web1.site == dict(actions=['restart'], same_master=false, connection_kept=false, page='title2 text1 cert1')
          - seen.web2.site == dict(actions=[], same_master=true, connection_kept=true, page='title1 text1 cert1')
          - seen.web1.api.actions + seen.web2.api.actions == []
        fail_msg: "{{ seen | to_nice_yaml }}"

    - name: Ask what is owed, and what has run
      ansible.builtin.command:
        argv: "{{ belfry + item + ['--format', 'json'] + inventory }}"
      loop:
        - [owed]
        - [history, --handler, restart site]
      register: answers
      changed_when: false

    - name: The history has web1's restart with its cause, and web2's is still held
      ansible.builtin.assert:
        that:
          - owed | map(attribute='host') | list == ['web2']
          - owed[0].state == 'held'
          - restarts | map(attribute='host') | list == ['web1']
          - restarts[0].notifiers | string is search('Write the title')
          - restarts[0].user | length > 0
        fail_msg: "{{ answers.results | map(attribute='stdout') | join }}"
      vars:
        owed: "{{ (answers.results[0].stdout | from_json).owed }}"
        restarts: "{{ (answers.results[1].stdout | from_json).history | selectattr('status', '==', 'ran') | list }}"
