---
__service_manager: "{{ 'systemd' if belfry_service_scope == 'user' else belfry_service_manager }}"
__service_has_systemd: >-
  {{ __service_manager.split('.')[-1] in ['systemd', 'systemd_service'] or __service_manager == 'auto'
     and (__service_systemd_folder.stat.exists or ansible_facts.service_mgr | default('') == 'systemd') }}
__service_requests:
  - stop {{ belfry_service }}
  - restart {{ belfry_service }}
  - reload {{ belfry_service }}
  - start {{ belfry_service }}
__service_gates: >-
  {{ [belfry_service ~ ': prepare'] + __service_turn
     + ([belfry_service ~ ': test config'] if belfry_service_validate else []) }}
__service_turn: "{{ [] if belfry_service_serial | string | lower == 'false' else [belfry_service ~ ': take a turn'] }}"
__service_drain: "{{ [belfry_service ~ ': drain'] if belfry_service_drain else [] }}"
__service_undrain: "{{ [belfry_service ~ ': undrain'] if belfry_service_undrain else [] }}"
__service_acts:
  - "{{ belfry_service }}: stop"
  - "{{ belfry_service }}: restart"
  - "{{ belfry_service }}: reload"
  - "{{ belfry_service }}: start"
__service_probe: "{{ [belfry_service ~ ': see if stopped'] if belfry_service_keep_stopped | bool else [] }}"
__service_health_checks: >-
  {{ ([belfry_service ~ ': check port'] if belfry_service_health_port | int else [])
     + ([belfry_service ~ ': check URL'] if belfry_service_health_url else []) }}
# Ansible rejects an unknown parameter only beside `role:`. Under `vars:`, a typo would drop the config test in silence.
__service_unknown: >-
  {{ query('ansible.builtin.varnames', '^belfry_service_') | reject('match', 'belfry_service_('
     ~ 'validate|health_(port|host|url|timeout)|become|become_user|throttle|scope|manager|keep_stopped'
     ~ '|serial|drain|undrain|verify)$') | join(', ') }}
__service_parameters: >-
  {{ undef('belfry.handlers.service has no parameter ' ~ __service_unknown) if __service_unknown else 'Parameters:' }}
  {{ belfry_service_validate }} {{ belfry_service_health_port }} {{ belfry_service_health_host }}
  {{ belfry_service_health_url }} {{ belfry_service_health_timeout }}
  {{ belfry_service_become | default('') }} {{ belfry_service_become_user | default('') }}
  {{ belfry_service_throttle }} {{ __service_manager }} {{ belfry_service_keep_stopped }}
  {{ belfry_service_serial }} {{ belfry_service_drain }} {{ belfry_service_undrain }} {{ belfry_service_verify }}
