---
# `listen` cannot be templated, so a name reaches only one handler. The first five are the names that tasks notify.
# They pass the request on to the steps below, which run once each and in the order in which they stand.
# Each names every parameter, so that two uses of the role that disagree are reported as `shadowed-handler`.

- name: "daemon-reload {{ belfry_service }}"
  ansible.builtin.stat:
    path: /run/systemd/system
  register: belfry_service_systemd
  changed_when:
    - belfry_service_parameters is defined
    - >-
      belfry_service_uses == 'systemd' or belfry_service_uses == 'auto'
      and (belfry_service_systemd.stat.exists or ansible_facts.service_mgr | default('') == 'systemd')
  notify: "{{ belfry_service }}: daemon-reload"

- name: "stop {{ belfry_service }}"
  ansible.builtin.set_fact:
    belfry_service_untested: "{{ belfry_service_to_test }}"
  changed_when: belfry_service_parameters is defined
  notify: "{{ [belfry_service ~ ': test config'] + [belfry_service ~ ': stop'] }}"

- name: "restart {{ belfry_service }}"
  ansible.builtin.set_fact:
    belfry_service_untested: "{{ belfry_service_to_test }}"
    belfry_service_restarting: "{{ belfry_service }}"
  changed_when: belfry_service_parameters is defined
  notify: "{{ belfry_service_gates + [belfry_service ~ ': restart'] }}"

- name: "reload {{ belfry_service }}"
  ansible.builtin.set_fact:
    belfry_service_untested: "{{ belfry_service_to_test }}"
  when: belfry_service_restarting | default('') != belfry_service
  changed_when: belfry_service_parameters is defined
  notify: "{{ belfry_service_gates + [belfry_service ~ ': reload'] }}"

- name: "start {{ belfry_service }}"
  ansible.builtin.set_fact:
    belfry_service_untested: "{{ belfry_service_to_test }}"
  changed_when: belfry_service_parameters is defined
  notify: "{{ [belfry_service ~ ': test config'] + [belfry_service ~ ': start'] }}"

- name: "{{ belfry_service }}: daemon-reload"
  ansible.builtin.systemd:
    daemon_reload: true
    scope: "{{ belfry_service_scope }}"
  become: "{{ belfry_service_become | default(omit) }}"
  become_user: "{{ belfry_service_become_user | default(omit) }}"

# Every request leads here, so registering over `belfry_service_restarting` keeps that mark to one flush.
- name: "{{ belfry_service }}: test config"
  ansible.builtin.command:
    cmd: "{{ belfry_service_validate }}"
  become: "{{ belfry_service_become | default(omit) }}"
  become_user: "{{ belfry_service_become_user | default(omit) }}"
  when: belfry_service_validate | length > 0
  register: belfry_service_restarting
  changed_when: true
  notify: "{{ belfry_service }}: accept config"
  vars:
    belfry_guards:
      - "{{ belfry_service }}: stop"
      - "{{ belfry_service }}: restart"
      - "{{ belfry_service }}: reload"
      - "{{ belfry_service }}: start"

# If a failed test is rescued or ignored, the steps behind it stay queued. This is what still holds them back.
- name: "{{ belfry_service }}: accept config"
  ansible.builtin.set_fact:
    belfry_service_untested: "{{ belfry_service_untested | default([]) | difference([belfry_service]) }}"

- name: "{{ belfry_service }}: stop"
  ansible.builtin.service:
    name: "{{ belfry_service }}"
    state: stopped
    use: "{{ belfry_service_uses }}"
    scope: "{{ 'user' if belfry_service_scope == 'user' else omit }}"
  become: "{{ belfry_service_become | default(omit) }}"
  become_user: "{{ belfry_service_become_user | default(omit) }}"
  throttle: "{{ belfry_service_throttle }}"
  when:
    - belfry_service_config_is_good | bool

- name: "{{ belfry_service }}: see if running"
  ansible.builtin.service:
    name: "{{ belfry_service }}"
    state: started
    use: "{{ belfry_service_uses }}"
    scope: "{{ 'user' if belfry_service_scope == 'user' else omit }}"
  become: "{{ belfry_service_become | default(omit) }}"
  become_user: "{{ belfry_service_become_user | default(omit) }}"
  check_mode: true
  when: belfry_service_keep_stopped | bool
  register: belfry_service_would_start
  vars:
    belfry_guards:
      - "{{ belfry_service }}: restart"
      - "{{ belfry_service }}: reload"

- name: "{{ belfry_service }}: restart"
  ansible.builtin.service:
    name: "{{ belfry_service }}"
    state: restarted
    use: "{{ belfry_service_uses }}"
    scope: "{{ 'user' if belfry_service_scope == 'user' else omit }}"
  become: "{{ belfry_service_become | default(omit) }}"
  become_user: "{{ belfry_service_become_user | default(omit) }}"
  throttle: "{{ belfry_service_throttle }}"
  when:
    - belfry_service_config_is_good | bool
    - not belfry_service_left_stopped | bool
  notify: "{{ belfry_service_health_checks }}"

- name: "{{ belfry_service }}: reload"
  ansible.builtin.service:
    name: "{{ belfry_service }}"
    state: reloaded
    use: "{{ belfry_service_uses }}"
    scope: "{{ 'user' if belfry_service_scope == 'user' else omit }}"
  become: "{{ belfry_service_become | default(omit) }}"
  become_user: "{{ belfry_service_become_user | default(omit) }}"
  throttle: "{{ belfry_service_throttle }}"
  when:
    - belfry_service_config_is_good | bool
    - not belfry_service_left_stopped | bool
  notify: "{{ belfry_service_health_checks }}"

- name: "{{ belfry_service }}: start"
  ansible.builtin.service:
    name: "{{ belfry_service }}"
    state: started
    use: "{{ belfry_service_uses }}"
    scope: "{{ 'user' if belfry_service_scope == 'user' else omit }}"
  become: "{{ belfry_service_become | default(omit) }}"
  become_user: "{{ belfry_service_become_user | default(omit) }}"
  throttle: "{{ belfry_service_throttle }}"
  when:
    - belfry_service_config_is_good | bool
  notify: "{{ belfry_service_health_checks }}"

- name: "{{ belfry_service }}: check port"
  ansible.builtin.wait_for:
    host: "{{ belfry_service_health_host }}"
    port: "{{ belfry_service_health_port }}"
    timeout: "{{ belfry_service_health_timeout }}"
  when: not ansible_check_mode

# Each try takes at most a second, and a second passes between tries.
- name: "{{ belfry_service }}: check URL"
  ansible.builtin.uri:
    url: "{{ belfry_service_health_url }}"
    timeout: 1
  when: not ansible_check_mode
  register: belfry_service_health
  until: belfry_service_health is succeeded
  retries: "{{ belfry_service_health_timeout }}"
  delay: 1
  timeout: "{{ belfry_service_health_timeout }}"
