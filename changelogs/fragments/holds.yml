breaking_changes:
  - A hold given with ``-e`` now stands. It binds every run on the ledger until its debt on that host is delivered or
    forgotten, so a new change no longer runs the handler. Use ``belfry deliver`` to restart and end the hold.
  - Release 0.2.0 did not record where a hold was given, so each of its held debts becomes a standing hold on that
    handler and host. After the upgrade, list them with ``belfry owed``, and deliver or forget them.
  - Holds add up. A value of ``belfry_hold`` from ``-e``, a play, a host or ``set_fact`` no longer replaces another.
    Where an empty value exempted some hosts from a group's hold, write one template, or hold a smaller group. Use
    ``belfry deliver`` in place of ``-e belfry_hold=none``.
  - A run with a hold stops before any change if the ``ledger`` callback is off, if its SQLite ledger will vanish with
    its container, or if a variable is one slip away from ``belfry_hold``. Enable the callback, use PostgreSQL or a
    mounted volume, or correct the name.
  - A held start is no longer run because the run has stopped its service. The run is refused if the stop is certain.
    Otherwise the service stays down, and the run says so and exits 2. Leave the stopping task out while the hold lasts.
  - A run exits 2 if it holds a handler because a hold cannot be rendered, is found in an include that could not be read
    ahead, or is from ``-e`` and has matched nothing by a flush. Correct the hold, and use ``belfry deliver``.
minor_changes:
  - The recap and ``belfry owed`` say who gave a standing hold and when. The JSON of ``owed`` has a ``holds`` list.
  - A templated hold is rendered with the variables of each handler.
bugfixes:
  - A hold covers a handler that is delegated to the held host.
  - A hold on a handler of another playbook is no longer refused as a misspelling.
  - A ledger that will vanish with a container of ansible-navigator or ansible-runner gets a warning, and the recap no
    longer promises a delivery from it. A ledger on a mounted volume gets none.
