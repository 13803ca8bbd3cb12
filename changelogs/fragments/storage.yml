---
breaking_changes:
  - >-
    The first real run moves the ledger to schema 3, which releases 0.1 and 0.2 refuse. Upgrade all controllers that
    share a ledger together, while no run is going. On PostgreSQL, make that run as the tables' owner, and then grant
    other users the same rights on the new tables ``belfry_holds`` and ``belfry_runs``.
  - >-
    ``belfry_scope`` in the inventory is now used, and overrides the option ``scope``. A run stops if the hosts disagree
    on it, or if a play gives it another value. Set it once for the group ``all``, or remove it. Debts that were stored
    under the option's name stay there; pay them with ``-e belfry_scope=NAME``.
  - >-
    The default scope of an AWX job now includes the server's base URL, because two servers can have the same inventory
    id. Older debts are still found. If runs from a shell use ``AWX inventory N`` as their scope, give them the new name.
minor_changes:
  - >-
    ``owed`` and ``history`` never make or write a ledger. They work on a read-only SQLite file, and for a PostgreSQL
    user who may only read.
bugfixes:
  - The SQLite ledger could not be opened on Python 3.15.
  - The SQLite ledger no longer uses a write-ahead log on NFS, where that does not work.
  - >-
    A run in another container, or one whose idle connection PostgreSQL had ended, was taken for dead, so its handlers
    could run twice.
