---
major_changes:
  - The ledger replays a handler only when it can show that it is the same act in the same circumstances. Otherwise it keeps the debt and says why. ``belfry_replay`` takes ``always``, and ``belfry_sequence`` makes handlers one unit.
  - The variable ``belfry_hold`` keeps handlers back, and a delivery runs what is owed or held without the playbook's tasks.
  - The declaration ``belfry_serial`` rolls handlers through the notified hosts in batches, halts at the first failure, and resumes from the ledger.
  - The declarations ``belfry_payload``, ``belfry_notify`` and ``belfry_cancels`` let a notification carry a value, reach other hosts, or be dropped.
minor_changes:
  - The ledger has schema 2, to which the first real run migrates it. Release 0.1 still works on a migrated ledger.
  - The ledger keeps a history of handlers for ``keep_history``, 90 days by default.
  - The scope comes from AWX's ``INVENTORY_ID`` or the extra variable ``belfry_scope``, and two inventories that are links to one file are no longer merged.
bugfixes:
  - A config test is one of a closed list of programs, so a command with the word ``test`` is no longer run again.
  - A reboot is never replayed unasked, and a failure that the playbook ignores does not repeat.
  - Of two runs at once, only one replays a debt.
  - A PostgreSQL database in SQL_ASCII works, and a stalled server gives a timeout.
  - A run reads only the debts of its own hosts.
