---
belfry_service_validate: ""
belfry_service_health_port: 0
belfry_service_health_host: 127.0.0.1
belfry_service_health_url: ""
belfry_service_health_timeout: 30
belfry_service_throttle: 0
belfry_service_scope: system
belfry_service_manager: auto
belfry_service_keep_stopped: false
