breaking_changes:
  - >-
    A handler whose failure is hidden by ``failed_when: false`` now has the outcome ``failed``, as under
    ``ignore_errors``, and its debt stays. So does an ``include_tasks`` handler in which a step's failure was ignored,
    unless that step has ``register``. If the failure is expected, name what you accept, as in
    ``failed_when: result.rc not in [0, 3]``.
minor_changes:
  - The trace has the reason ``retried`` for a lost handler, and ``cut_off`` on the outcome of a handler that was cut off.
bugfixes:
  - >-
    A notifying task that is cut off by a timeout, a signal or a lost connection with any message now leaves its
    handlers in doubt.
  - A change in an attempt that ``until`` retried is no longer overlooked when the last attempt changes nothing.
  - A real change in a ``--check`` run is now reported as lost when its handler's ``when`` skips it in that run.
  - >-
    A run that has to exit 2 although no task failed now lets later callbacks and later playbooks finish first. It also
    exits 2 when its only failed hosts were cleared by ``meta: clear_host_errors``.
