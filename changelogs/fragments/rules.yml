---
minor_changes:
  - >-
    rules - add ``misplaced-notify``, ``missing-daemon-reload``, ``handler-without-become``,
    ``handler-var-out-of-scope``, ``handler-var-undefined``, ``overwritten-result``, ``restart-revives-stopped``,
    ``filtered-notify``, ``misspelt-service``, ``missing-notify`` and ``start-then-restart``.
    They can fail ``check``. In a run they are shown and stop nothing.
  - >-
    rules - ``restart-before-daemon-reload`` follows variables and backward notifies, and ``never-fires`` covers a task
    that only reloads systemd, ``uri``, ``meta`` and whole blocks. These findings stop no run either.
  - >-
    rules - handlers that do the same are no longer ``shadowed-handler``, a ``backward-notify`` that a later flush
    catches is a note, and ``notify-order-ignored`` is kept for where the order can matter.
