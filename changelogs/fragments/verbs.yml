---
breaking_changes:
  - The ``check`` playbook no longer reads ``belfry_path`` and ``belfry_paths``. Set ``belfry_playbook`` instead.
bugfixes:
  - An empty ``belfry_*`` variable of the ``check``, ``owed``, ``history`` and ``report`` playbooks counts as not given,
    and so does an empty ``belfry_deliver_yes``. An AWX survey sends one for a question that was left blank.
