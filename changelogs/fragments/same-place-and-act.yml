breaking_changes:
  - >-
    ledger - A debt is paid, and settled, only at the address where it arose, by the same git repository or AWX job
    template and, if the handler acts from the controller, in the same environment. If a host has moved, or its address
    comes from a lookup, pay its debts with ``belfry deliver --force ID``. Debts of earlier releases are paid as before.
  - >-
    ledger - A variable whose name looks secret is no longer left out of the comparison. A handler that reads a secret
    in plain text, or from a lookup, is now kept and not replayed. Put the value in a vault, or give the handler
    ``belfry_replay: always``.
bugfixes:
  - >-
    ledger - A value from a vaulted file is compared by the file's ciphertext, so the ledger holds no digest of it.
    A ``no_log`` handler that reads only vaulted values is now replayed.
  - ledger - On ansible-core 2.22, a debt whose handler has a vaulted word in its name can now be paid.
