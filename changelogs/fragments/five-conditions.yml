breaking_changes:
  - ledger - ``replay_in_doubt`` is now ``false``, so a task or an opaque handler that was cut off leaves a doubt that is listed and not replayed. A lost connection counts whatever its message. Use ``belfry deliver --force ID`` for a doubt that you know to be a change, or set ``replay_in_doubt = true`` under ``[belfry]`` to replay them as before.
  - ledger - a debt waits until the task that its host stopped at has passed, also under ``--tags``, ``--start-at-task`` and ``belfry deliver``. Run that task, or use ``belfry deliver --force ID``.
  - ledger - handlers that were lost together are replayed together. Only a known restart, reload or config test, or a step that changes nothing, goes without the others. If an earlier handler of another kind has already succeeded, the rest of that task's handlers stay owed. Give them one ``belfry_sequence``, or give the later one ``belfry_replay`` with the value ``always``.
  - ledger - a run in which a replay fails for the second time still finishes, but now exits 2. Mend the handler, or forget its debt.
minor_changes:
  - owed - each entry of the JSON has ``condition``, the number of the condition that keeps the debt, or null.
bugfixes:
  - ledger - a replay no longer starts a service that a known step of the same run has stopped.
  - ledger - the debt of a ``fail`` handler is settled when the handler is later notified and skipped, and so is that of a replay which its variables skip.
  - ledger - a hold no longer takes in other handlers because of the words in their names.
