bugfixes:
  - Reading ahead always ends. Includes that name each other, includes that multiply at each level, YAML aliases that
    double or contain themselves, and a role that is named by a lookup could hang a run or ``check``. Past a limit,
    ``check`` reports a gap and a run treats that part as unknown.
  - When a playbook cannot be read ahead, a run that sets ``belfry_hold`` without the ledger stops, and so does a delivery.
  - The process that reads ahead, and the run that ``belfry deliver`` starts, end when their parent is killed.
minor_changes:
  - A run with only the ledger callback no longer reads what only the rules need.
