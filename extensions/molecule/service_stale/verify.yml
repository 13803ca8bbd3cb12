---
- name: Ask which services are stale
  hosts: all
  gather_facts: false
  vars_files: [expected.yml]
  vars:
    folder: "{{ molecule_ephemeral_directory }}"
    playbook: >-
      ansible-playbook {{ folder }}/site.yml -i {{ ansible_inventory_sources | join(' -i ') }}
      -e molecule_ephemeral_directory={{ folder }} -e belfry_scope=traps --skip-tags always
    stale: "{{ playbook }} --tags belfry_stale -e belfry_stale_format=json"
  tasks:
    - name: Run the playbooks on the controller
      delegate_to: localhost
      environment:
        ANSIBLE_CALLBACKS_ENABLED: belfry.handlers.ledger
        ANSIBLE_BELFRY_LEDGER: "{{ folder }}/ledger.db"
      block:
        - name: Write a playbook with a task and a handler for each unit
          ansible.builtin.template:
            src: site.yml.j2
            dest: "{{ folder }}/site.yml"
            mode: "0644"

        - name: Ask, and record what the stale ones are owed
          ansible.builtin.command: "{{ stale }} -e belfry_stale_record=true"
          register: before
          changed_when: true

        - name: Each unit has the verdict that it should
          ansible.builtin.assert:
            that: found.verdict ~ ' ' ~ found.reason == item.value.want
            fail_msg: "{{ item.key }}: {{ found.verdict }} {{ found.reason }}"
            quiet: true
          vars:
            found: "{{ (before.stdout | from_json).services | selectattr('unit', '==', item.key) | first }}"
          loop: "{{ traps | dict2items }}"

        - name: Deliver a restart and a reload
          ansible.builtin.command: >-
            {{ playbook }} --tags belfry_deliver -e '{"belfry_deliver_only": ["Apply written", "Apply nginx-written"]}'
          changed_when: true

        - name: Ask again
          ansible.builtin.command: "{{ stale }}"
          register: after
          changed_when: false

    - name: Watch units that die or loop
      belfry.handlers.service_info:
        units: [looping, dying, recovered]
        watch: 2
      register: watched

    - name: The delivery has mended those two, and only a unit that stays up passes a watch
      ansible.builtin.assert:
        that:
          - stale_before | difference(stale_after) | sort == ['nginx-written', 'written']
          - watched.units.looping.interrupted
          - watched.units.dying.active_state == 'failed'
          - watched.units.recovered.active_state == 'active' and not watched.units.recovered.interrupted
        fail_msg: "Found {{ [stale_before, stale_after, watched.units] }}"
      vars:
        stale_before: "{{ (before.stdout | from_json).services | selectattr('verdict', '==', 'stale') | map(attribute='unit') }}"
        stale_after: "{{ (after.stdout | from_json).services | selectattr('verdict', '==', 'stale') | map(attribute='unit') }}"
