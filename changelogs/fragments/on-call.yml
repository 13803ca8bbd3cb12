---
minor_changes:
  - The verbs ``belfry hold`` and ``belfry release`` start and end a hold that binds every run on the ledger, with a reason and an end.
  - A run stops before any change if a handler that ``belfry hold`` holds has been renamed.
  - The verb ``belfry deliver`` takes ``--run`` to run a handler on demand, ``--serial`` to pace a delivery, and ``--held``.
  - The verb ``belfry import`` copies another ledger's debts, holds and history, and ``belfry rename`` follows a renamed host.
  - The playbooks ``hold``, ``release``, ``forget``, ``rename`` and ``import`` do the same where only the collection is installed.
  - The history says who forgot a debt and why, who held and released, whose change a delivery paid, and whether the checkout had uncommitted changes.
bugfixes:
  - A debt's id is never used again for a later debt of the same handler. The ids of debts that are already stored stay as they are.
  - A run and a delivery name each host that is owed something and has left the inventory.
  - The history reads AWX's ``tower_`` variables as well as its ``awx_`` ones.
