breaking_changes:
  - What a rolling handler notifies now runs inside its batch, so a ``run_once`` handler that it notifies runs once for
    each batch. To run one after the whole rollout, notify it from the task instead.
  - A play is refused if a rolling handler notifies one that is defined above it under ``order = defined``, or one with
    another ``belfry_serial``. Move the notified handler below it, and give both one size.
  - With only the ``trace`` callback, a play with ``belfry_serial`` on a stock strategy is refused. Use
    ``belfry.handlers.linear``, or remove the size.
  - A host that leaves a rollout early, by ``end_host``, ``end_play``, ``end_batch``, ``refresh_inventory`` or an ignored
    loss of its connection, halts it and the run exits 2. To leave a host out, put a ``when`` on the notifying task.
  - A halted rollout that leaves a host never begun exits 2, even if a ``rescue`` caught the failure. Expect that code in
    jobs that rescue a rollout.
minor_changes:
  - "``belfry_serial`` and ``belfry_service_serial`` are rendered at each flush, so they can come from ``include_vars`` or
    ``set_fact``."
bugfixes:
  - Two runs on one ledger no longer enter the same rollout. The second keeps its debts, says who is inside, and exits 2.
