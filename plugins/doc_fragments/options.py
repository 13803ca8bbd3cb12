"""The options that the plugins share."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  order:
    description:
      - V(defined) is Ansible's order, checked and untouched.
      - V(sorted) moves handlers as little as the declarations and the service rules need.
      - V(notified) runs the first notified first, then applies the same rules.
    type: str
    default: defined
    choices: [defined, sorted, notified]
    env: [{name: ANSIBLE_BELFRY_ORDER}]
    ini: [{section: belfry, key: order}]
    vars: [{name: belfry_order}]
  fail_on:
    description:
      - The least severity at which a strategy or C(belfry.handlers.check) stops with exit code 2.
    type: str
    default: error
    choices: [error, warning, never]
    env: [{name: ANSIBLE_BELFRY_FAIL_ON}]
    ini: [{section: belfry, key: fail_on}]
    vars: [{name: belfry_fail_on}]
  ignore:
    description:
      - Ids of rules to drop.
    type: list
    elements: str
    env: [{name: ANSIBLE_BELFRY_IGNORE}]
    ini: [{section: belfry, key: ignore}]
    vars: [{name: belfry_ignore}]
  baseline:
    description:
      - A file of accepted findings, written by C(belfry.handlers.check).
    type: str
    env: [{name: ANSIBLE_BELFRY_BASELINE}]
    ini: [{section: belfry, key: baseline}]
"""

    TRACE = r"""
options:
  trace_file:
    description:
      - Where the trace goes. An existing file is appended to.
      - By default each run gets a new file under C($ANSIBLE_HOME/belfry/traces/).
    type: str
    env: [{name: ANSIBLE_BELFRY_TRACE_FILE}]
    ini: [{section: belfry, key: trace_file}]
  keep_traces:
    description:
      - How many traces to keep in the default folder.
    type: int
    default: 50
    env: [{name: ANSIBLE_BELFRY_KEEP_TRACES}]
    ini: [{section: belfry, key: keep_traces}]
"""

    LEDGER = r"""
options:
  ledger:
    description:
      - A SQLite path or a C(postgresql://) URL. The default is C($ANSIBLE_HOME/belfry/ledger.db).
    type: str
    env: [{name: ANSIBLE_BELFRY_LEDGER}]
    ini: [{section: belfry, key: ledger}]
  scope:
    description:
      - Keeps one inventory's hosts apart from another's. The variable C(belfry_scope) overrides it, as an extra
        variable or with one value for the whole inventory.
      - The default is AWX's C(INVENTORY_ID) and C(AWX_HOST), or the inventory's absolute paths, or the working
        directory for a host list. PostgreSQL needs a name or an id.
    type: str
    env: [{name: ANSIBLE_BELFRY_SCOPE}]
    ini: [{section: belfry, key: scope}]
  replay:
    description:
      - V(notifier) delivers a debt when the task that notified succeeds again.
      - V(all) does not wait for that task, but needs the same proof. V(never) only reports.
    type: str
    default: notifier
    choices: [notifier, all, never]
    env: [{name: ANSIBLE_BELFRY_REPLAY}]
    ini: [{section: belfry, key: replay}]
  replay_in_doubt:
    description:
      - Also replay a debt whose task or handler was cut off. This can restart a service that has not changed.
    type: bool
    default: false
    env: [{name: ANSIBLE_BELFRY_REPLAY_IN_DOUBT}]
    ini: [{section: belfry, key: replay_in_doubt}]
  ask_hosts:
    description:
      - Ask systemd on the host whether an owed restart is still needed, and whether a restarted unit has stayed up.
      - With V(false), a run sends no probe and stores no path.
    type: bool
    default: true
    env: [{name: ANSIBLE_BELFRY_ASK_HOSTS}]
    ini: [{section: belfry, key: ask_hosts}]
  ledger_errors:
    description:
      - Whether an unusable ledger stops the run before its first task, or only warns.
    type: str
    default: stop
    choices: [stop, warn]
    env: [{name: ANSIBLE_BELFRY_LEDGER_ERRORS}]
    ini: [{section: belfry, key: ledger_errors}]
  max_age:
    description:
      - Older debts are reported and not delivered. The units are s, m, h, d and w.
    type: str
    default: 7d
    env: [{name: ANSIBLE_BELFRY_MAX_AGE}]
    ini: [{section: belfry, key: max_age}]
  keep_history:
    description:
      - How long the history of handlers is kept, in the units of O(max_age).
    type: str
    default: 90d
    version_added: 0.2.0
    env: [{name: ANSIBLE_BELFRY_KEEP_HISTORY}]
    ini: [{section: belfry, key: keep_history}]
"""
