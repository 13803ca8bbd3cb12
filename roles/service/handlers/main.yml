---
# `listen` cannot be templated, so a name reaches only one handler. The first five are the names that tasks notify.
# They pass the request on to the steps below, which run once each and in the order in which they stand.
# Each reads every parameter, so that two uses of the role that disagree are reported as `shadowed-handler`.
# `belfry_after` keeps this order under `order = notified`. `belfry_absorbs` tells the ledger that a restart settles
# an owed reload; on stock strategies, the reload's `when` does the absorbing.
# `belfry_rollout` makes the steps from the config test to the undrain roll together. A `belfry_sequence` would be
# replayed whole, with a stop that nobody asked for.
# Each name says which service is meant, so `belfry_replay` lets a debt outlive the fix of a test or a health check.

- name: "daemon-reload {{ belfry_service }}" # noqa: name[casing]
  ansible.builtin.stat:
    path: /run/systemd/system
  register: __service_systemd_folder
  changed_when:
    - __service_parameters | length > 0
    - __service_has_systemd | bool
  notify: "{{ belfry_service }}: daemon-reload"
  vars:
    belfry_replay: always
    belfry_ignore: notify-order-ignored

- name: "stop {{ belfry_service }}" # noqa: name[casing]
  ansible.builtin.set_fact:
    __service_asked: "{{ __service_asked | default([]) + ['stop ' ~ belfry_service] }}"
  changed_when: __service_parameters | length > 0
  notify: "{{ __service_gates + __service_drain + [belfry_service ~ ': stop'] }}"
  vars:
    belfry_replay: always
    belfry_after: "daemon-reload {{ belfry_service }}"
    belfry_ignore: notify-order-ignored

# A service that is kept stopped must stay drained, so there only the restart or reload itself notifies the undrain.
- name: "restart {{ belfry_service }}" # noqa: name[casing]
  ansible.builtin.set_fact:
    __service_asked: "{{ __service_asked | default([]) + ['restart ' ~ belfry_service] }}"
  changed_when: __service_parameters | length > 0
  notify: "{{ __service_gates + __service_drain + [belfry_service ~ ': restart'] + (__service_probe or __service_undrain) }}"
  vars:
    belfry_replay: always
    belfry_after: "stop {{ belfry_service }}"
    belfry_absorbs: "reload {{ belfry_service }}"
    belfry_ignore: [notify-order-ignored, inert-declaration]

- name: "reload {{ belfry_service }}" # noqa: name[casing]
  ansible.builtin.set_fact:
    __service_asked: "{{ __service_asked | default([]) + ['reload ' ~ belfry_service] }}"
  when: ('restart ' ~ belfry_service) not in __service_asked | default([])
  changed_when: __service_parameters | length > 0
  notify: "{{ __service_gates + __service_drain + [belfry_service ~ ': reload'] + (__service_probe or __service_undrain) }}"
  vars:
    belfry_replay: always
    belfry_after: "restart {{ belfry_service }}"
    belfry_ignore: notify-order-ignored

- name: "start {{ belfry_service }}" # noqa: name[casing]
  ansible.builtin.set_fact:
    __service_asked: "{{ __service_asked | default([]) + ['start ' ~ belfry_service] }}"
  changed_when: __service_parameters | length > 0
  notify: "{{ __service_gates + [belfry_service ~ ': start'] + __service_undrain }}"
  vars:
    belfry_replay: always
    belfry_after: "reload {{ belfry_service }}"
    belfry_ignore: notify-order-ignored

# Facts are shared by all services and outlive the flush, so each is a list, and this resets our entries.
- name: "{{ belfry_service }}: prepare" # noqa: name[template]
  ansible.builtin.set_fact:
    __service_asked: "{{ __service_asked | default([]) | difference(__service_requests) }}"
    __service_stopped: "{{ __service_stopped | default([]) | difference([belfry_service]) }}"
    __service_untested: >-
      {{ __service_untested | default([]) | difference([belfry_service])
         + ([belfry_service] if belfry_service_validate and not ansible_check_mode else []) }}
  vars:
    belfry_replay: always
    belfry_after: "start {{ belfry_service }}"
    belfry_before: "{{ belfry_service }}: daemon-reload"
    belfry_guards:
      - "{{ belfry_service }}: stop"
      - "{{ belfry_service }}: restart"
      - "{{ belfry_service }}: reload"
      - "{{ belfry_service }}: start"

- name: "{{ belfry_service }}: daemon-reload" # noqa: name[template]
  ansible.builtin.systemd:
    daemon_reload: true
    scope: "{{ belfry_service_scope }}"
  become: "{{ belfry_service_become | default(omit) }}"
  become_user: "{{ belfry_service_become_user | default(omit) }}"

# Only our strategies give a handler `belfry_batch`. A `rescue` could get past this step, so the later ones ask too.
- name: "{{ belfry_service }}: take a turn" # noqa: name[template]
  ansible.builtin.assert:
    that: belfry_batch is defined
    quiet: true
    fail_msg: >-
      belfry_service_serial is set, but {{ belfry_service }} is not being rolled, so it has not been touched.
      Use a belfry.handlers strategy.
  when: __service_turn is truthy
  vars:
    belfry_replay: always
    belfry_rollout: "{{ belfry_service }}"
    belfry_after: "{{ belfry_service }}: daemon-reload"
    belfry_before: "{{ belfry_service }}: test config"
    belfry_guards: "{{ __service_acts }}"
    belfry_serial: "{{ belfry_service_serial }}"

- name: "{{ belfry_service }}: test config" # noqa: name[template]
  ansible.builtin.command:
    cmd: "{{ belfry_service_validate }}"
  become: "{{ belfry_service_become | default(omit) }}"
  become_user: "{{ belfry_service_become_user | default(omit) }}"
  when: belfry_service_validate is truthy
  changed_when: true
  notify: "{{ belfry_service }}: accept config"
  vars:
    belfry_replay: always
    belfry_rollout: "{{ belfry_service }}"
    belfry_after: "{{ belfry_service }}: daemon-reload"
    belfry_guards:
      - "{{ belfry_service }}: stop"
      - "{{ belfry_service }}: restart"
      - "{{ belfry_service }}: reload"
      - "{{ belfry_service }}: start"

# If a failed test is rescued or ignored, the steps behind it stay queued. This is what still holds them back.
- name: "{{ belfry_service }}: accept config" # noqa: name[template]
  ansible.builtin.set_fact:
    __service_untested: "{{ __service_untested | default([]) | difference([belfry_service]) }}"
  vars:
    belfry_replay: always
    belfry_rollout: "{{ belfry_service }}"
    belfry_after: "{{ belfry_service }}: test config"

- name: "{{ belfry_service }}: drain" # noqa: name[template]
  ansible.builtin.include_tasks: "{{ belfry_service_drain }}"
  when:
    - belfry_service not in __service_untested | default([])
    - not __service_turn or belfry_batch is defined
  vars:
    belfry_replay: always
    belfry_rollout: "{{ belfry_service }}"
    belfry_after: "{{ belfry_service }}: accept config"
    belfry_before: "{{ belfry_service }}: stop"
    belfry_guards: "{{ __service_acts[:3] if __service_drain else [] }}"

# Under --check the service may not be installed yet, so its steps ignore errors there.
- name: "{{ belfry_service }}: stop" # noqa: name[template] ignore-errors
  ansible.builtin.service:
    name: "{{ belfry_service }}"
    state: stopped
    use: "{{ __service_manager }}"
    scope: "{{ 'user' if belfry_service_scope == 'user' else omit }}"
  become: "{{ belfry_service_become | default(omit) }}"
  become_user: "{{ belfry_service_become_user | default(omit) }}"
  ignore_errors: "{{ ansible_check_mode or omit }}"
  throttle: "{{ belfry_service_throttle }}"
  when:
    - belfry_service not in __service_untested
    - not __service_turn or belfry_batch is defined
  vars:
    belfry_replay: always
    belfry_rollout: "{{ belfry_service }}"
    belfry_after: "{{ belfry_service }}: accept config"

- name: "{{ belfry_service }}: see if stopped" # noqa: name[template] ignore-errors
  ansible.builtin.service:
    name: "{{ belfry_service }}"
    state: started
    use: "{{ __service_manager }}"
    scope: "{{ 'user' if belfry_service_scope == 'user' else omit }}"
  become: "{{ belfry_service_become | default(omit) }}"
  become_user: "{{ belfry_service_become_user | default(omit) }}"
  ignore_errors: "{{ ansible_check_mode or omit }}"
  check_mode: true
  when: belfry_service_keep_stopped | bool
  notify: "{{ belfry_service }}: leave stopped"
  vars:
    belfry_replay: always
    belfry_rollout: "{{ belfry_service }}"
    belfry_after: "{{ belfry_service }}: stop"
    belfry_guards:
      - "{{ belfry_service }}: restart"
      - "{{ belfry_service }}: reload"

- name: "{{ belfry_service }}: leave stopped" # noqa: name[template]
  ansible.builtin.set_fact:
    __service_stopped: "{{ __service_stopped | default([]) + [belfry_service] }}"
  vars:
    belfry_replay: always
    belfry_rollout: "{{ belfry_service }}"
    belfry_after: "{{ belfry_service }}: see if stopped"

- name: "{{ belfry_service }}: restart" # noqa: name[template] ignore-errors
  ansible.builtin.service:
    name: "{{ belfry_service }}"
    state: restarted
    use: "{{ __service_manager }}"
    scope: "{{ 'user' if belfry_service_scope == 'user' else omit }}"
  become: "{{ belfry_service_become | default(omit) }}"
  become_user: "{{ belfry_service_become_user | default(omit) }}"
  ignore_errors: "{{ ansible_check_mode or omit }}"
  throttle: "{{ belfry_service_throttle }}"
  when:
    - belfry_service not in __service_untested
    - not __service_turn or belfry_batch is defined
    - belfry_service not in __service_stopped
  notify: "{{ __service_health_checks + __service_undrain }}"
  vars:
    belfry_replay: always
    belfry_rollout: "{{ belfry_service }}"
    belfry_after: "{{ belfry_service }}: leave stopped"
    belfry_absorbs: "{{ belfry_service }}: reload"
    belfry_verify: "{{ belfry_service_verify }}"
    belfry_ignore: inert-declaration

- name: "{{ belfry_service }}: reload" # noqa: name[template] ignore-errors
  ansible.builtin.service:
    name: "{{ belfry_service }}"
    state: reloaded
    use: "{{ __service_manager }}"
    scope: "{{ 'user' if belfry_service_scope == 'user' else omit }}"
  become: "{{ belfry_service_become | default(omit) }}"
  become_user: "{{ belfry_service_become_user | default(omit) }}"
  ignore_errors: "{{ ansible_check_mode or omit }}"
  throttle: "{{ belfry_service_throttle }}"
  when:
    - belfry_service not in __service_untested
    - not __service_turn or belfry_batch is defined
    - belfry_service not in __service_stopped
  notify: "{{ __service_health_checks + __service_undrain }}"
  vars:
    belfry_replay: always
    belfry_rollout: "{{ belfry_service }}"
    belfry_after: "{{ belfry_service }}: restart"
    belfry_verify: "{{ belfry_service_verify }}"

- name: "{{ belfry_service }}: start" # noqa: name[template] ignore-errors
  ansible.builtin.service:
    name: "{{ belfry_service }}"
    state: started
    use: "{{ __service_manager }}"
    scope: "{{ 'user' if belfry_service_scope == 'user' else omit }}"
  become: "{{ belfry_service_become | default(omit) }}"
  become_user: "{{ belfry_service_become_user | default(omit) }}"
  ignore_errors: "{{ ansible_check_mode or omit }}"
  throttle: "{{ belfry_service_throttle }}"
  when:
    - belfry_service not in __service_untested
    - not __service_turn or belfry_batch is defined
  notify: "{{ __service_health_checks + __service_undrain }}"
  vars:
    belfry_replay: always
    belfry_rollout: "{{ belfry_service }}"
    belfry_after: "{{ belfry_service }}: reload"

- name: "{{ belfry_service }}: check port" # noqa: name[template]
  ansible.builtin.wait_for:
    host: "{{ belfry_service_health_host }}"
    port: "{{ belfry_service_health_port }}"
    timeout: "{{ belfry_service_health_timeout }}"
  when: not ansible_check_mode
  vars:
    belfry_replay: always
    belfry_rollout: "{{ belfry_service }}"
    belfry_after: "{{ belfry_service }}: start"

# `retries` counts tries, not seconds. A loop is rendered once, so its one item can hold the deadline.
- name: "{{ belfry_service }}: check URL" # noqa: name[template]
  ansible.builtin.uri:
    url: "{{ belfry_service_health_url }}"
    timeout: "{{ belfry_service_health_timeout }}"
    use_proxy: false
  when: not ansible_check_mode
  loop:
    - "{{ now().timestamp() + belfry_service_health_timeout | int }}"
  loop_control:
    loop_var: __service_deadline
    label: "{{ belfry_service }}"
  register: __service_health
  until: __service_health is succeeded or now().timestamp() > __service_deadline | float
  retries: "{{ belfry_service_health_timeout }}"
  delay: 1
  vars:
    belfry_replay: always
    belfry_rollout: "{{ belfry_service }}"
    belfry_after: "{{ belfry_service }}: check port"

- name: "{{ belfry_service }}: undrain" # noqa: name[template]
  ansible.builtin.include_tasks: "{{ belfry_service_undrain }}"
  when:
    - belfry_service not in __service_untested | default([])
    - not __service_turn or belfry_batch is defined
  vars:
    belfry_replay: always
    belfry_rollout: "{{ belfry_service }}"
    belfry_after: "{{ belfry_service }}: check URL"
