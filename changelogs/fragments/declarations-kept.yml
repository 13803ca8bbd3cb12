bugfixes:
  - A hold also covers what its handler had notified in an earlier run and is still owed, such as the service role's restart.
  - A hold on the service role's ``start NAME`` keeps back a pending ``stop NAME`` with its drain.
  - A payload stays secret through a fact of another play or host, a fact with a computed name, and ``include_vars`` with ``no_log``.
