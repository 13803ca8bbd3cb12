---
minor_changes:
  - check - ``--fix`` makes the fixes that are certain, for ``missing-daemon-reload``, ``restart-before-daemon-reload``,
    ``validate-after-apply``, ``backward-notify``, ``handler-without-become``, ``restart-revives-stopped`` and
    ``shadowed-handler``, and leaves every other byte as it is. ``--diff`` prints them as a patch. The playbook takes
    ``belfry_fix`` and ``belfry_diff``.
  - check - the text and JSON reports say which findings can be fixed. SARIF carries the fixes, and its messages link
    their related locations.
