---
breaking_changes:
  - >-
    check - ``missing-notify`` is now a warning where the playbook shows that the service reads the thing, and
    ``impossible-handler`` and ``ineffective-handler`` are new warnings. None of them makes a strategy refuse a run. If you
    check with ``fail_on = warning``, mend the new findings or write a new baseline.
  - >-
    check - the text report has one line for all ``unchecked`` notes. Add ``-v`` to see each, or read them from JSON or SARIF.
minor_changes:
  - >-
    ``missing-notify`` also finds certificates, virtual hosts, environment files, units, package upgrades, programs and
    images that nothing applies, on Windows too.
  - The new rule ``impossible-handler`` finds a handler with a value that its module rejects, and a flush among the handlers.
  - >-
    The new rule ``ineffective-handler`` finds a handler that cannot apply its change, such as a compose restart for a
    changed compose file.
  - "``unknown-handler`` reports a near miss of a known handler even in a play with a role that is not installed."
  - "``filtered-notify`` notes a handler that waits for the change of a task which does not notify it."
  - "``missing-daemon-reload`` names the daemon-reload handler that the play already has."
bugfixes:
  - check - read what the removed ``include`` loads among handlers, among plays and with ``key=value`` words.
  - check - report a missing file once, however many includes ask for it, and pass over a vault that no name needs.
  - check - a role's folder name wins over the Galaxy name in another role's ``meta``.
  - "``unknown-handler`` no longer warns of a default that the inventory overrides or that the task's ``when`` rules out."
  - >-
    ``shadowed-handler`` no longer warns of a command and a module that do the same, of an added ``become``, or of
    defaults that the inventory overrides.
  - "``start-then-restart`` is silent where apt or an earlier task has started the service, or the restart is conditional."
  - "``restart-before-daemon-reload`` no longer takes a later start for a second restart."
