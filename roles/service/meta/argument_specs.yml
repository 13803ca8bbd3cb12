---
argument_specs:
  main:
    short_description: Correct handlers for one service
    description:
      - Apply it once for each service. It has handlers and no tasks, and needs none of the collection's plugins.
      - The order is daemon-reload, config test, stop, restart or reload, start, health check.
    author: The belfry.handlers maintainers
    options:
      belfry_service:
        description: The service. Tasks then notify C(restart X), C(reload X), C(stop X), C(start X) or C(daemon-reload X).
        type: str
        required: true
      belfry_service_validate:
        description: A command that tests the config. If it fails, the service is left as it is.
        type: str
        default: ""
      belfry_service_health_port:
        description: A port that must open after a start, restart or reload, or else the host fails.
        type: int
        default: 0
      belfry_service_health_host:
        description: The address of that port, as seen from the host.
        type: str
        default: 127.0.0.1
      belfry_service_health_url:
        description: A URL that must answer with status 200 after a start, restart or reload.
        type: str
        default: ""
      belfry_service_health_timeout:
        description: The seconds that a health check may take.
        type: int
        default: 30
      belfry_service_verify:
        description: >-
          The seconds for which a systemd unit is watched after a restart or reload. If it fails or loops, so does the
          handler. V(false) does not look. It needs the ledger callback or a belfry.handlers strategy.
        type: raw
        default: 2
      belfry_service_become:
        description: C(become) for the config test and the service steps. By default it is inherited.
        type: bool
      belfry_service_become_user:
        description: C(become_user) for the same steps. By default it is inherited.
        type: str
      belfry_service_throttle:
        description: How many hosts may stop, start, restart or reload at once. V(0) sets no limit.
        type: int
        default: 0
      belfry_service_scope:
        description: V(user) for a systemd user unit.
        type: str
        default: system
        choices: [system, user]
      belfry_service_manager:
        description: The service module to use, such as V(systemd) or V(sysvinit).
        type: str
        default: auto
      belfry_service_keep_stopped:
        description: Let a restart or reload leave a stopped service stopped.
        type: bool
        default: false
      belfry_service_serial:
        description: >-
          Roll through the notified hosts in batches of this size, written as for a play's C(serial).
          It needs a belfry.handlers strategy.
        type: raw
        default: false
      belfry_service_drain:
        description: A tasks file that takes the host out of service before a stop, restart or reload.
        type: str
        default: ""
      belfry_service_undrain:
        description: A tasks file that puts the host back after a start, restart or reload and its health checks.
        type: str
        default: ""
