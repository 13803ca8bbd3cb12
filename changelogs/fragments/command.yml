---
major_changes:
  - The Python package ``belfry-handlers`` holds the collection and a ``belfry`` command, with ``check``, ``owed``, ``forget``, ``deliver``, ``history`` and ``report``.
minor_changes:
  - The ``history`` playbook says when handlers ran, by whom and for which change.
  - The ``owed`` playbook takes ``belfry_all_scopes``, ``belfry_exit_code``, ``belfry_format`` (with ``prometheus``) and ``belfry_forget=expired``.
  - Each entry of ``owed`` has a ``state`` and a ``scope``, and a long list is grouped.
  - The ``owed`` and ``history`` playbooks refuse a listing of more than 200,000 rows, and say how to narrow it.
  - The ``check`` playbook takes a list of playbooks.
