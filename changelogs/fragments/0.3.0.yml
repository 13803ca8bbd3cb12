---
release_summary: |
  The ledger and ``belfry deliver`` now act only on what is certain. Otherwise they keep the debt and say why.
  The collection also asks the hosts which services run on old files, and whether a restart worked.
  Traces, ledgers and baselines of every earlier release still open.

  Upgrade in this order. The next section has every step in full.

  1. While no run is going, back up the ledger, and upgrade all the controllers that share it. The first real run moves it to schema 3, which earlier releases refuse. On PostgreSQL, make that run as the owner of the tables.
  2. Run ``belfry owed``. Each held debt has become a standing hold, so deliver or forget those that you no longer want.
  3. Run ``belfry check``. Add ``--trust`` if it needs your own plugins or vault script. Mend the new findings, or write a new baseline.
  4. Run ``belfry deliver PLAYBOOK --check`` while something is owed or held. Give each task that it lists ``belfry_needed``, so that a later delivery is not refused.
  5. Set ``belfry_verify: false`` on the handler of a unit that fails by design until a later play.
  6. Update the scripts that read the recap, the history or the exit code.
  7. If a payload ever held a password, change that password and delete the old traces.
major_changes:
  - A debt is replayed only if its change is certain, its host has got past the failure, the act and the place are the same, its
    handler is safe to replay, and what was lost with it can run too.
  - "``belfry stale`` finds the services that run on an old config, with no ledger and no change to the playbook."
  - A restart of a systemd unit is verified, and a replay leaves out a restart that somebody has already done.
  - "``belfry check`` runs no code of the tree that it checks, and ``--fix`` mends the findings whose fix is certain."
