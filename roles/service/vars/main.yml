---
belfry_service_uses: "{{ 'systemd' if belfry_service_scope == 'user' else belfry_service_manager }}"
belfry_service_health_checks: >-
  {{ ([belfry_service ~ ': check port'] if belfry_service_health_port | int else [])
     + ([belfry_service ~ ': check URL'] if belfry_service_health_url else []) }}
belfry_service_gates: >-
  {{ [belfry_service ~ ': test config']
     + ([belfry_service ~ ': see if running'] if belfry_service_keep_stopped | bool else []) }}
# The services whose config has yet to pass its test, with this one added.
belfry_service_to_test: >-
  {{ belfry_service_untested | default([])
     | union([belfry_service] if belfry_service_validate and not ansible_check_mode else []) }}
belfry_service_config_is_good: "{{ belfry_service not in belfry_service_untested | default([]) }}"
belfry_service_left_stopped: "{{ belfry_service_keep_stopped | bool and belfry_service_would_start | default({}) is changed }}"
belfry_service_parameters:
  - "{{ belfry_service_validate }}"
  - "{{ belfry_service_health_port }} {{ belfry_service_health_host }}"
  - "{{ belfry_service_health_url }} {{ belfry_service_health_timeout }}"
  - "{{ belfry_service_become | default('') }} {{ belfry_service_become_user | default('') }}"
  - "{{ belfry_service_throttle }} {{ belfry_service_uses }} {{ belfry_service_keep_stopped }}"
