---
minor_changes:
  - The collection no longer changes how Python imports, caches or collects garbage, but for ``gc.freeze`` under its own strategies.
  - The ledger records each result as it arrives.
bugfixes:
  - A failure of the trace, such as an unreadable traces folder, no longer turns off the ledger.
  - After an internal error, a play stops with exit 2 before the first task that depends on a declared order or timing.
  - A ledger that fails to open for any reason obeys ``ledger_errors``.
  - Under ansible-runner, every ``serial`` batch of a play keeps its declared order and its findings.
  - A ``before`` handler runs ahead of a bare ``command``, however core reports one in check mode.
