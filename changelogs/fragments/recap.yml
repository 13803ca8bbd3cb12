---
breaking_changes:
  - >-
    The recap has one line for each loss. With the ledger on, that line reads ``OWED``, ``FAILED`` or ``HELD`` and has the debt's id,
    and there is no ``LOST`` line beside it. ``belfry owed`` prints the same table. A script that reads either should use
    ``belfry owed --format json`` or the trace.
  - >-
    A role's handler that only passes a request on, such as the service role's ``restart NAME``, is one line in the recap and one
    entry in the history, with the outcome of what it set off. Ask the history for ``restart NAME``, and no longer for
    ``NAME: restart``. ``-v`` and the trace still have every step.
minor_changes:
  - >-
    Each debt has one next step, which rests on the replay's own decision. A printed command has the real id, and works from
    the user's folder, under ``ansible-pull`` and AWX too. No command that forgets a debt is printed.
  - "``belfry owed`` says who ran the playbook that left a debt, when, and with which tags and limit."
  - >-
    ``--check`` lists each handler as ``would run``, ``may run`` or ``would skip``, with the debts that a real run would deliver.
  - A static warning that the playbook's last run also had is only counted. ``-v`` and ``belfry check`` show it.
  - "``lost-handler`` also names a task with ``when: result is changed`` that a failure has lost."
bugfixes:
  - "``--check`` no longer forecasts a failure from a change that it only simulated."
  - "``belfry deliver --only`` takes the name that tasks notify the service role by."
