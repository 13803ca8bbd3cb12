---
ancestor: null
releases:
  0.1.0:
    changes:
      release_summary: The first release. It stores trace format 1, ledger schema
        1 and baseline format 1.
    release_date: '2026-12-25'
  0.1.1:
    changes:
      bugfixes:
        - A handler that a partial flush left queued runs once, although its role
          is included again.
        - A loop's real change is recorded although an earlier item ran in check mode.
        - The recap gives the command that delivers a stop whose start is held by
          ``max_age`` or ``replay_in_doubt``.
        - The recap names a handler that a failed handler would have notified.
        - Under ``free`` and ``host_pinned``, another host's ``include_role`` no longer
          disturbs a flush, an absorption or a replay.
        - Under ``free``, one host's ``before`` prediction no longer holds up the
          others.
        - When a play stops early, an ``include_tasks`` handler is lost if it has
          steps left, and has run if it has none.
      minor_changes:
        - Runs cost less CPU and memory.
    release_date: '2026-12-25'
  0.2.0:
    changes:
      breaking_changes:
        - check - a role that is not installed, or a file that no vault password opens,
          no longer fails the check by itself. Set ``belfry_fail_on_unchecked`` to
          keep that.
      bugfixes:
        - A Mermaid chart stays under the renderer's 500 edges and 50,000 characters,
          and says what it left out.
        - A PostgreSQL database in SQL_ASCII works, and a stalled server gives a timeout.
        - A ``before`` handler runs ahead of a bare ``command``, however core reports
          one in check mode.
        - A config test is one of a closed list of programs, so a command with the
          word ``test`` is no longer run again.
        - A lost change stays with the handler that its name reached, where a later
          ``include_role`` brings another of that name.
        - A change whose ``notify`` is misspelt stays owed through the reruns before the
          spelling is fixed.
        - A failure of the trace, such as an unreadable traces folder, no longer turns
          off the ledger.
        - A handler that ``refresh_inventory`` dropped is explained by that refresh.
        - A ledger that fails to open for any reason obeys ``ledger_errors``.
        - A reboot is never replayed unasked, and a failure that the playbook ignores
          does not repeat.
        - A run reads only the debts of its own hosts.
        - After an internal error, a play stops with exit 2 before the first task
          that depends on a declared order or timing.
        - An interrupted step's templated ``notify`` is rendered for each host, and
          judged by its shape where it cannot be.
        - An unset ``$VAR`` in a path option is named, and no longer becomes a folder
          of that name.
        - JUnit cases of different runs or plays no longer share a name.
        - Long role names keep the recap's columns aligned, and are wrapped in the
          page's graph instead of clipped.
        - Of two runs at once, only one replays a debt.
        - The ``service`` role's guide no longer says that a reload starts a stopped
          service under sysvinit.
        - The advice for a lost ``before`` handler is no longer to run it afterwards.
        - The recap always names a handler whose notifying task failed.
        - The recap says "would" of what check mode only simulated.
        - The rendered name of a ``no_log`` handler is no longer stored or printed.
        - Under ansible-runner, every ``serial`` batch of a play keeps its declared
          order and its findings.
        - With jsonschema below 4, ``report`` and ``verify`` say what to install instead
          of crashing.
      major_changes:
        - The Python package ``belfry-handlers`` holds the collection and a ``belfry``
          command, with ``check``, ``owed``, ``forget``, ``deliver``, ``history``
          and ``report``.
        - The declaration ``belfry_serial`` rolls handlers through the notified hosts
          in batches, halts at the first failure, and resumes from the ledger.
        - The declarations ``belfry_payload``, ``belfry_notify`` and ``belfry_cancels``
          let a notification carry a value, reach other hosts, or be dropped.
        - The ledger replays a handler only when it can show that it is the same act
          in the same circumstances. Otherwise it keeps the debt and says why. ``belfry_replay``
          takes ``always``, and ``belfry_sequence`` makes handlers one unit.
        - The variable ``belfry_hold`` keeps handlers back, and a delivery runs what
          is owed or held without the playbook's tasks.
      minor_changes:
        - An unknown key under ``[belfry]`` gets a warning, and option values work
          in any letter case.
        - Each entry of ``owed`` has a ``state`` and a ``scope``, and a long list
          is grouped.
        - Every line of a trace has a ``time``, and an outcome has ``began`` and ``duration``.
          The HTML page shows both, and JUnit the duration.
        - The ``check`` playbook takes a list of playbooks.
        - The ``history`` playbook says when handlers ran, by whom and for which change.
        - The ``owed`` and ``history`` playbooks refuse a listing of more than 200,000
          rows, and say how to narrow it.
        - The ``owed`` playbook takes ``belfry_all_scopes``, ``belfry_exit_code``,
          ``belfry_format`` (with ``prometheus``) and ``belfry_forget=expired``.
        - The ``service`` role takes ``belfry_service_serial``, ``belfry_service_drain``
          and ``belfry_service_undrain``, for a rolling restart that halts at the
          first failed config test or health check.
        - The collection no longer changes how Python imports, caches or collects
          garbage, but for ``gc.freeze`` under its own strategies.
        - The demo also holds a handler, and delivers it.
        - The ledger has schema 2, to which the first real run migrates it. Release
          0.1 still works on a migrated ledger.
        - The ledger keeps a history of handlers for ``keep_history``, 90 days by
          default.
        - The ledger records each result as it arrives.
        - The new outcome ``started`` is for an ``async`` handler with ``poll`` 0.
          ``verify`` counts it as ran.
        - The new rule ``failed-before-handler`` warns when the same task fails again
          before the same handler could run.
        - The recap gives a reason and a setting for each debt that it keeps, in place
          of a command that replays them all. ``ANSIBLE_BELFRY_REPLAY=all`` still
          works.
        - The recap names where a delegated handler acted, and a changed host on which
          it did not.
        - The rule ``lost-handler`` also reports a fact that a handler set and that
          no task got to act on.
        - The scope comes from AWX's ``INVENTORY_ID`` or the extra variable ``belfry_scope``,
          and two inventories that are links to one file are no longer merged.
        - The trace, the recap, the reports and ``verify`` know the status ``held``.
          It is neither ran nor lost.
        - '``verify`` and ``report`` take the run ``last_notified``, which finds molecule''s
          converge whether or not ``idempotence`` followed. Use it in place of ``run:
          -2``.'
        - '``verify`` returns the ``runs`` that it judged.'
        - check - SARIF has a ``fullDescription`` and ``help`` for each rule and GitHub's
          ``primaryLocationLineHash`` for each result, and doubles the braces in messages.
        - check - it follows a templated include to its candidate files, and a templated
          notify through literal variables. After an include that stays hidden, a
          notify that nothing known answers is a warning.
        - check - it needs no argument, inventory or installed dependency. It finds
          the playbooks and roles of a folder, and takes a lone role or a collection's
          checkout.
        - check - the repository is a pre-commit hook, ``belfry-check``.
        - check - what cannot be read is a named gap (``unchecked``), and a broken
          file is a finding (``load-failure``). Neither stops the rest. ``--fail-on-unchecked``
          fails on any gap, and the JSON report has a ``gaps`` list.
        - check - with the Python package installed, ``belfry`` in ansible-lint's
          ``enable_list`` shows the findings there.
        - check, strategies - reading ahead takes much less time and memory where
          roles are included many times.
        - rules - ``restart-before-daemon-reload`` follows variables and backward
          notifies, and ``never-fires`` covers a task that only reloads systemd, ``uri``,
          ``meta`` and whole blocks. These findings stop no run either.
        - rules - add ``misplaced-notify``, ``missing-daemon-reload``, ``handler-without-become``,
          ``handler-var-out-of-scope``, ``handler-var-undefined``, ``overwritten-result``,
          ``restart-revives-stopped``, ``filtered-notify``, ``misspelt-service``,
          ``missing-notify`` and ``start-then-restart``. They can fail ``check``.
          In a run they are shown and stop nothing.
        - rules - handlers that do the same are no longer ``shadowed-handler``, a
          ``backward-notify`` that a later flush catches is a note, and ``notify-order-ignored``
          is kept for where the order can matter.
      release_summary: 'Operators decide when and where a handler runs: they can hold
        it, deliver it later, and roll it through the hosts. The ledger replays only
        what it can show to be the same act. Traces, ledgers and baselines of 0.1
        open as they are.'
    fragments:
      - 0.2.0.yml
      - advice.yml
      - check-anywhere.yml
      - command.yml
      - control.yml
      - integrations.yml
      - own-failures.yml
      - reports.yml
      - rules.yml
      - service-rolling.yml
      - true-explanations.yml
    modules:
      - description: Say when handlers ran, by whom and for which change
        name: history
        namespace: ''
    release_date: '2026-12-29'
