---
breaking_changes:
  - >-
    deliver - a task that may be a drain, a gate or a health check is no longer dropped unasked. While a play has such a
    task, its debts are kept and the delivery exits 2. To upgrade, run ``belfry deliver PLAYBOOK --check`` while something
    is owed or held. Give the listed tasks ``belfry_needed: true`` to run them or ``belfry_needed: false`` to drop them,
    on the task, a block, a role or the play. ``--yes`` drops them for one run.
  - >-
    deliver - a drain in another play than the handler's is no longer guessed from its words. Give that drain, and the
    task that undoes it, ``belfry_needed: true``.
  - >-
    deliver - a variable task that calls a lookup with a possible effect, such as ``pipe`` or ``password``, no longer runs.
    If a handler needs that variable, give the task ``belfry_needed: true``.
minor_changes:
  - deliver - add ``--yes``, and the extra variable ``belfry_deliver_yes``.
  - deliver - ``--check`` lists the guards, the needed tasks and the handlers that a chain may set off.
  - hold - a run that holds a handler names the tasks that would keep it from being delivered.
bugfixes:
  - deliver - a task with ``belfry_needed`` no longer drains a host whose debts are certain to be kept.
  - deliver - a task with ``belfry_needed`` that waits for the notifier's change now runs.
