---
breaking_changes:
  - >-
    A restart or reload of a systemd unit by a replay, a delivery, a rollout or the service role is now watched for
    2 seconds, and its handler fails with the reason ``not_running`` if the unit fails or loops. For a unit that loops
    by design, set ``belfry_verify: false`` on its handler, or ``belfry_service_verify: false`` on the role. To send
    no probe at all, set ``ask_hosts = false`` under ``[belfry]``.
  - >-
    With the ledger, a handler whose unit is dead when the play ends gets the outcome ``died`` after its ``ran``, and
    stays owed. The exit code does not change, but ``verify`` and JUnit reports count it as a failure. A program that
    reads the trace or the history must accept the new status and the reasons ``not_running`` and ``already_loaded``.
minor_changes:
  - >-
    A replay or a delivery leaves out a restart if the unit has started since its files changed. The rest of its chain
    and sequence still runs. For this the ledger stores the paths that notifying tasks change, but none under ``no_log``.
  - A doubt is decided by the time of its task's file, once that task has run again.
  - Before each batch, a rollout looks again at the units of the earlier ones, and halts if one has died.
