---
breaking_changes:
  - >-
    ``belfry check``, and so the pre-commit hook and the ansible-lint rule, no longer runs any plugin, script or Python
    of the checked tree, and reads only harmless settings from its ``ansible.cfg``. What needs such code, such as a
    handler's name with your own filter or a file that your configured vault script opens, is now a gap. To upgrade,
    add ``--trust`` to the command or to the hook's ``args`` in a repository that you trust, or name the script with
    ``--vault-password-file``. The ``check`` playbook is unchanged, and is not safe on code that you do not trust.
