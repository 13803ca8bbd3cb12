breaking_changes:
  - A config test is recognised only if every flag and word of its command is understood. Give any other test
    ``belfry_guards`` to have it run again before a replay.
  - Two rolling handlers are no longer refused because their names sound like a drain and an undrain. Give handlers that
    must roll together one ``belfry_sequence``.
bugfixes:
  - "``slaptest -F`` writes files, and is no longer taken for a config test. Joined flags, as in ``nginx -tc FILE``, are now understood."
  - A project's own module or action plugin is no longer taken for the built-in one of the same name.
  - Reboots of network devices, ``Restart-Computer``, ``systemctl soft-reboot`` and reboots behind a variable are recognised.
  - "``destfile`` is read as an alias of ``path``."
