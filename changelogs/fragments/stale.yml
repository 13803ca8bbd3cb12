minor_changes:
  - >-
    ``belfry stale PLAYBOOK`` asks the hosts which services run on old files. It needs no ledger and changes nothing.
    With ``--record`` it holds their handlers for ``belfry deliver``. Without the command, run the playbook with
    ``--tags belfry_stale --skip-tags always``.
  - The new read-only module ``belfry.handlers.service_info`` tells when systemd units started and when files changed.
