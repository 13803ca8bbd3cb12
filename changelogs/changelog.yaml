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
        - A change whose ``notify`` is misspelt stays owed through the reruns before
          the spelling is fixed.
        - A config test is one of a closed list of programs, so a command with the
          word ``test`` is no longer run again.
        - A failure of the trace, such as an unreadable traces folder, no longer turns
          off the ledger.
        - A handler that ``refresh_inventory`` dropped is explained by that refresh.
        - A ledger that fails to open for any reason obeys ``ledger_errors``.
        - A lost change stays with the handler that its name reached, where a later
          ``include_role`` brings another of that name.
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
  0.3.0:
    changes:
      breaking_changes:
        - A ``belfry_notify`` that is malformed, is not on a task, or runs under one
          of the collection's strategies without the ledger stops the run before any
          change. Correct it, or enable the ``belfry.handlers.ledger`` callback.
        - A config test is recognised only if every flag and word of its command is
          understood. Give any other test ``belfry_guards`` to have it run again before
          a replay.
        - A halted rollout that leaves a host never begun exits 2, even if a ``rescue``
          caught the failure. Expect that code in jobs that rescue a rollout.
        - 'A handler whose failure is hidden by ``failed_when: false`` now has the
          outcome ``failed``, as under ``ignore_errors``, and its debt stays. So does
          an ``include_tasks`` handler in which a step''s failure was ignored, unless
          that step has ``register``. If the failure is expected, name what you accept,
          as in ``failed_when: result.rc not in [0, 3]``.'
        - A held start is no longer run because the run has stopped its service. The
          run is refused if the stop is certain. Otherwise the service stays down,
          and the run says so and exits 2. Leave the stopping task out while the hold
          lasts.
        - A hold given with ``-e`` now stands. It binds every run on the ledger until
          its debt on that host is delivered or forgotten, so a new change no longer
          runs the handler. Use ``belfry deliver`` to restart and end the hold.
        - A host that leaves a rollout early, by ``end_host``, ``end_play``, ``end_batch``,
          ``refresh_inventory`` or an ignored loss of its connection, halts it and
          the run exits 2. To leave a host out, put a ``when`` on the notifying task.
        - 'A payload is secret if it is vaulted, has a key that looks like a password''s,
          comes from a lookup that may read a secret, or is made from a secret one.
          It is not stored, so its lost or held handler cannot be delivered. Hand
          over a name, as in ``belfry_payload: "{{ item.name }}"``. Earlier releases
          stored such payloads in clear text, so change those passwords and delete
          the old traces.'
        - A play is refused if a rolling handler notifies one that is defined above
          it under ``order = defined``, or one with another ``belfry_serial``. Move
          the notified handler below it, and give both one size.
        - A play is refused under ``order = defined`` if a ``run_once`` or rolling handler
          is defined between a rolling handler and one that it notifies. Move it below
          the notified handler.
        - 'A restart or reload of a systemd unit by a replay, a delivery, a rollout
          or the service role is now watched for 2 seconds, and its handler fails
          with the reason ``not_running`` if the unit fails or loops. For a unit that
          loops by design, set ``belfry_verify: false`` on its handler, or ``belfry_service_verify:
          false`` on the role. To send no probe at all, set ``ask_hosts = false``
          under ``[belfry]``.'
        - 'A role''s handler that only passes a request on, such as the service role''s
          ``restart NAME``, is one line in the recap and one entry in the history,
          with the outcome of what it set off. Ask the history for ``restart NAME``,
          and no longer for ``NAME: restart``. ``-v`` and the trace still have every
          step.'
        - A run exits 2 if it cannot deliver a ``belfry_notify`` that could not be
          read ahead. End the playbook with a play for the target hosts.
        - A run stops before any change if ``belfry_payload`` is on a block, an include
          or a role, and a handler reads payloads. Write it on each task.
        - A run exits 2 if it holds a handler because a hold begins during a flush,
          cannot be rendered, is found in an include that could not be read ahead, or is from ``-e`` and
          has matched nothing by a flush. Correct the hold, and use ``belfry deliver``.
        - A run with a hold stops before any change if the ``ledger`` callback is
          off, if its SQLite ledger will vanish with its container, or if a variable
          is one slip away from ``belfry_hold``. Enable the callback, use PostgreSQL
          or a mounted volume, or correct the name.
        - Holds add up. A value of ``belfry_hold`` from ``-e``, a play, a host or
          ``set_fact`` no longer replaces another. Where an empty value exempted some
          hosts from a group's hold, write one template, or hold a smaller group.
          Use ``belfry deliver`` in place of ``-e belfry_hold=none``.
        - Release 0.2.0 did not record where a hold was given, so each of its held
          debts becomes a standing hold on that handler and host. After the upgrade,
          list them with ``belfry owed``, and deliver or forget them.
        - The ``check`` playbook no longer reads ``belfry_path`` and ``belfry_paths``.
          Set ``belfry_playbook`` instead.
        - The default scope of an AWX job now includes the server's base URL, because
          two servers can have the same inventory id. Older debts are still found.
          If runs from a shell use ``AWX inventory N`` as their scope, give them the
          new name.
        - The first real run moves the ledger to schema 3, which releases 0.1 and
          0.2 refuse. Upgrade all controllers that share a ledger together, while
          no run is going. On PostgreSQL, make that run as the tables' owner, and
          then grant other users the same rights on the new tables ``belfry_holds``
          and ``belfry_runs``.
        - The recap has one line for each loss. With the ledger on, that line reads
          ``OWED``, ``FAILED`` or ``HELD`` and has the debt's id, and there is no
          ``LOST`` line beside it. ``belfry owed`` prints the same table. A script
          that reads either should use ``belfry owed --format json`` or the trace.
        - Two rolling handlers are no longer refused because their names sound like
          a drain and an undrain. Give handlers that must roll together one ``belfry_sequence``.
        - What a rolling handler notifies now runs inside its batch, so a ``run_once``
          handler that it notifies runs once for each batch. To run one after the
          whole rollout, notify it from the task instead.
        - With only the ``trace`` callback, a play with ``belfry_serial`` on a stock
          strategy is refused. Use ``belfry.handlers.linear``, or remove the size.
        - With the ledger, a handler whose unit is dead when the play ends gets the
          outcome ``died`` after its ``ran``, and stays owed. The exit code does not
          change, but ``verify`` and JUnit reports count it as a failure. A program
          that reads the trace or the history must accept the new status and the reasons
          ``not_running`` and ``already_loaded``.
        - '``belfry check``, and so the pre-commit hook and the ansible-lint rule,
          no longer runs any plugin, script or Python of the checked tree, and reads
          only harmless settings from its ``ansible.cfg``. What needs such code, such
          as a handler''s name with your own filter or a file that your configured
          vault script opens, is now a gap. To upgrade, add ``--trust`` to the command
          or to the hook''s ``args`` in a repository that you trust, or name the script
          with ``--vault-password-file``. The ``check`` playbook is unchanged, and
          is not safe on code that you do not trust.'
        - '``belfry_cancels`` drops a payload only if the cancelling task has the
          same ``belfry_payload``. Give that task the notifier''s ``belfry_payload``,
          or the handler runs.'
        - '``belfry_cancels`` no longer drops another host''s ``belfry_notify``, and
          a task that is delegated or has its own connection cancels nothing. Give
          the handler a ``when`` if it must not run in those cases.'
        - '``belfry_scope`` in the inventory is now used, and overrides the option
          ``scope``. A run stops if the hosts disagree on it, or if a play gives it
          another value. Set it once for the group ``all``, or remove it. Debts that
          were stored under the option''s name stay there; pay them with ``-e belfry_scope=NAME``.'
        - check - ``missing-notify`` is now a warning where the playbook shows that
          the service reads the thing, and ``impossible-handler``, ``ineffective-handler`` and ``missing-flush``
          are new warnings. None of them makes a strategy refuse a run. If you check
          with ``fail_on = warning``, mend the new findings or write a new baseline.
        - check - the text report has one line for all ``unchecked`` notes. Add ``-v``
          to see each, or read them from JSON or SARIF.
        - 'deliver - a drain in another play than the handler''s is no longer guessed
          from its words. Give that drain, and the task that undoes it, ``belfry_needed:
          true``.'
        - 'deliver - a held handler is kept, and the delivery exits 2, if an earlier
          handler of the same task ran when it was held, unless that one is a known restart,
          reload or config test, or changes nothing. Give both one ``belfry_sequence``,
          or give a config test ``belfry_guards``. To deliver what is already held, add
          ``--yes``, or ``-e belfry_deliver_yes=true`` when you deliver by tags. Both also
          leave out every undecided task, so first give any drain or health check
          ``belfry_needed: true``.'
        - 'deliver - a task that may be a drain, a gate or a health check is no longer
          dropped unasked. While a play has such a task, its debts are kept and the
          delivery exits 2. To upgrade, run ``belfry deliver PLAYBOOK --check`` while
          something is owed or held. Give the listed tasks ``belfry_needed: true``
          to run them or ``belfry_needed: false`` to drop them, on the task, a block,
          a role or the play. ``--yes`` drops them for one run.'
        - 'deliver - a variable task that calls a lookup with a possible effect, such
          as ``pipe`` or ``password``, no longer runs. If a handler needs that variable,
          give the task ``belfry_needed: true``.'
        - ledger - A debt is paid, and settled, only at the address where it arose,
          by the same git repository or AWX job template and, if the handler acts
          from the controller, in the same environment. If a host has moved, or its
          address comes from a lookup, or a delegate is only chosen as the handler runs,
          pay the debt with ``belfry deliver --force ID``. Debts of earlier releases are paid as before.
        - 'ledger - A variable whose name looks secret is no longer left out of the
          comparison. A handler that reads a secret in plain text, or from a lookup,
          is now kept and not replayed. Put the value in a vault, or give the handler
          ``belfry_replay: always``.'
        - ledger - ``replay_in_doubt`` is now ``false``, so a task or an opaque handler
          that was cut off leaves a doubt that is listed and not replayed. A lost
          connection counts whatever its message. Use ``belfry deliver --force ID``
          for a doubt that you know to be a change, or set ``replay_in_doubt = true``
          under ``[belfry]`` to replay them as before.
        - ledger - a debt stays owed while a run has stopped its service with a known
          task or handler, because the replay would start that service. A later run that
          leaves the service up delivers it.
        - ledger - a debt waits until the task that its host stopped at has passed,
          also under ``--tags``, ``--start-at-task`` and ``belfry deliver``. Run that
          task, or use ``belfry deliver --force ID``.
        - ledger - a run in which a replay fails for the second time still finishes,
          but now exits 2. Mend the handler, or forget its debt.
        - ledger - handlers that were lost together are replayed together. Only a
          known restart, reload or config test, or a step that changes nothing, goes
          without the others. If an earlier handler of another kind has already succeeded,
          the rest of that task's handlers stay owed. Give them one ``belfry_sequence``,
          or give the later one ``belfry_replay`` with the value ``always``.
        - strategies - If the collection's own code fails during a run under one of
          its strategies, the run now always exits with a failure, normally 2. A play
          that declares nothing still goes on as it would under the stock strategy.
          A play that declares an order, a timing, a size, a payload or a cancellation
          starts nothing more, not even a ``rescue`` or ``always`` section, and the
          error names the hosts whose notified handlers have not run. Before, such
          a play went on up to the first task that depended on a declaration, and
          the run could exit 0. To finish the work, run the playbook again, and please
          report the failure with the traceback from ``-vvv``.
      bugfixes:
        - A change in an attempt that ``until`` retried is no longer overlooked when
          the last attempt changes nothing.
        - A debt that was already owed or held tells of a later failure of its handler,
          and of a stored hold that has ended.
        - A debt's id is never used again for a later debt of the same handler. The
          ids of debts that are already stored stay as they are.
        - A hold also covers what its handler had notified in an earlier run and is
          still owed, such as the service role's restart.
        - A hold covers a handler that is delegated to the held host.
        - A hold on a handler of another playbook is no longer refused as a misspelling.
        - A hold on the service role's ``start NAME`` keeps back a pending ``stop
          NAME`` with its drain.
        - A ledger that will vanish with a container of ansible-navigator or ansible-runner
          gets a warning, and the recap no longer promises a delivery from it. A ledger
          on a mounted volume gets none.
        - A notifying task that is cut off by a timeout, a signal or a lost connection
          with any message now leaves its handlers in doubt.
        - A payload stays secret through a fact of another play or host, a fact with
          a computed name, and ``include_vars`` with ``no_log``.
        - A project's own module or action plugin is no longer taken for the built-in
          one of the same name.
        - A real change in a ``--check`` run is now reported as lost when its handler's
          ``when`` skips it in that run.
        - A run and a delivery name each host that is owed something and has left
          the inventory.
        - A run in another container, or one whose idle connection PostgreSQL had
          ended, was taken for dead, so its handlers could run twice.
        - 'A run that has to exit 2 although no task failed now lets later callbacks
          and later playbooks finish first. It also exits 2 when its only failed hosts
          were cleared by ``meta: clear_host_errors``.'
        - An empty ``belfry_*`` variable of the ``check``, ``owed``, ``history`` and
          ``report`` playbooks counts as not given, and so does an empty ``belfry_deliver_yes``.
          An AWX survey sends one for a question that was left blank.
        - Reading ahead always ends. Includes that name each other, includes that
          multiply at each level, YAML aliases that double or contain themselves,
          and a role that is named by a lookup could hang a run or ``check``. Past
          a limit, ``check`` reports a gap and a run treats that part as unknown.
        - Reboots of network devices, ``Restart-Computer``, ``systemctl soft-reboot``
          and reboots behind a variable are recognised.
        - The SQLite ledger could not be opened on Python 3.15.
        - The SQLite ledger no longer uses a write-ahead log on NFS, where that does
          not work.
        - The history reads AWX's ``tower_`` variables as well as its ``awx_`` ones.
        - The process that reads ahead, and the run that ``belfry deliver`` starts,
          end when their parent is killed.
        - Two runs on one ledger no longer enter the same rollout. The second keeps
          its debts, says who is inside, and exits 2.
        - When a playbook cannot be read ahead, a run that sets ``belfry_hold`` without
          the ledger stops, and so does a delivery.
        - When an `include_role` or `import_role` and a role that it pulls in both
          set a variable with `vars`, a handler's parameters are now read from the
          include, as Ansible reads them. A debt that an earlier release recorded
          for such a handler may stay owed until you settle it.
        - '``--check`` no longer forecasts a failure from a change that it only simulated.'
        - '``belfry deliver --only`` takes the name that tasks notify the service
          role by.'
        - '``destfile`` is read as an alias of ``path``.'
        - '``restart-before-daemon-reload`` no longer takes a later start for a second
          restart.'
        - '``shadowed-handler`` no longer warns of a command and a module that do
          the same, of an added ``become``, or of defaults that the inventory overrides.'
        - '``slaptest -F`` writes files, and is no longer taken for a config test.
          Joined flags, as in ``nginx -tc FILE``, are now understood.'
        - '``missing-daemon-reload`` also finds a unit that a task restarts or starts.
          ``unpinned-notifier`` spares an upgrade that a variable asks for, and ``unknown-handler``
          spares a role without a playbook if another role has the handler.'
        - '``start-then-restart`` is silent where apt or an earlier task has started
          the service, the restart is conditional, or the start is in a role. ``unused-handler``
          spares an imported file of handlers. ``inherited-condition``, ``shadowed-handler``,
          ``filtered-notify`` and ``restart-revives-stopped`` are silent, or give a note,
          in more places where the playbook may be right.'
        - '``unknown-handler`` no longer warns of a default that the inventory overrides
          or that the task''s ``when`` rules out.'
        - check - a role's folder name wins over the Galaxy name in another role's
          ``meta``.
        - check - read what the removed ``include`` loads among handlers, among plays
          and with ``key=value`` words.
        - check - report a missing file once, however many includes ask for it, and
          pass over a vault that no name needs.
        - deliver - a task with ``belfry_needed`` no longer drains a host whose debts
          are certain to be kept.
        - deliver - a task with ``belfry_needed`` that waits for the notifier's change
          now runs.
        - ledger - A value from a vaulted file is compared by the file's ciphertext,
          so the ledger holds no digest of it. A ``no_log`` handler that reads only
          vaulted values is now replayed.
        - ledger - On ansible-core 2.22, a debt whose handler has a vaulted word in
          its name can now be paid.
        - ledger - a hold no longer takes in other handlers because of the words in
          their names.
        - ledger - the debt of a ``fail`` handler is settled when the handler is later
          notified and skipped, and so is that of a replay which its variables skip.
      major_changes:
        - A debt is replayed only if its change is certain, its host has got past
          the failure, the act and the place are the same, its handler is safe to
          replay, and what was lost with it can run too.
        - A restart of a systemd unit is verified, and a replay leaves out a restart
          that somebody has already done.
        - '``belfry check`` runs no code of the tree that it checks, and ``--fix``
          mends the findings whose fix is certain.'
        - '``belfry stale`` finds the services that run on an old config, with no
          ledger and no change to the playbook.'
      minor_changes:
        - A doubt is decided by the time of its task's file, once that task has run
          again.
        - A replay or a delivery leaves out a restart if the unit has started since
          its files changed. The rest of its chain and sequence still runs. For this
          the ledger stores the paths that notifying tasks change, but none under
          ``no_log``.
        - A run no longer loads the code for rollouts, timing or reordering unless
          one of its plays uses it.
        - A run stops before any change if a handler that ``belfry hold`` holds has
          been renamed.
        - A run with only the ledger callback no longer reads what only the rules
          need.
        - A static warning that the playbook's last run also had is only counted.
          ``-v`` and ``belfry check`` show it.
        - A template in ``belfry_notify`` is rendered when its task runs, for each
          host and loop item.
        - A templated hold is rendered with the variables of each handler.
        - Before each batch, a rollout looks again at the units of the earlier ones,
          and halts if one has died.
        - Each debt has one next step, which rests on the replay's own decision. A
          printed command has the real id, and works from the user's folder, under
          ``ansible-pull`` and AWX too. No command that forgets a debt is printed.
        - In a job of an AWX workflow, which may be a slice, ``belfry_notify`` gets
          a warning, and a request that matches no host stays owed until a run sees
          those hosts.
        - The history says who forgot a debt and why, who held and released, whose
          change a delivery paid, and whether the checkout had uncommitted changes.
        - The manual lists every name of ansible-core that the collection wraps, in
          ``docs/core-patches.md``.
        - The new read-only module ``belfry.handlers.service_info`` tells when systemd
          units started and when files changed.
        - The new rule ``impossible-handler`` finds a handler with an option or a value that its
          module rejects, and a flush among the handlers.
        - The new rule ``ineffective-handler`` finds a handler that cannot apply its
          change, such as a compose restart for a changed compose file.
        - The new rule ``missing-flush`` finds a health check or an install that runs
          before the handler that it needs.
        - The playbooks ``hold``, ``release``, ``forget``, ``rename`` and ``import``
          do the same where only the collection is installed.
        - The recap and ``belfry owed`` say who gave a standing hold and when. The
          JSON of ``owed`` has a ``holds`` list.
        - The trace has the reason ``retried`` for a lost handler, and ``cut_off``
          on the outcome of a handler that was cut off.
        - The verb ``belfry deliver`` takes ``--run`` to run a handler on demand,
          ``--serial`` to pace a delivery, and ``--held``.
        - The verb ``belfry import`` copies another ledger's debts, holds and history,
          and ``belfry rename`` follows a renamed host.
        - The verbs ``belfry hold`` and ``belfry release`` start and end a hold that
          binds every run on the ledger, with a reason and an end.
        - '``--check`` lists each handler as ``would run``, ``may run`` or ``would
          skip``, with the debts that a real run would deliver.'
        - '``belfry owed`` says who ran the playbook that left a debt, when, and with
          which tags and limit.'
        - '``belfry stale PLAYBOOK`` asks the hosts which services run on old files.
          It needs no ledger and changes nothing. With ``--record`` it holds their
          handlers for ``belfry deliver``. Without the command, run the playbook with
          ``--tags belfry_stale --skip-tags always``.'
        - '``belfry_serial`` and ``belfry_service_serial`` are rendered at each flush,
          so they can come from ``include_vars`` or ``set_fact``.'
        - '``filtered-notify`` notes a handler that waits for the change of a task
          which does not notify it.'
        - '``lost-handler`` also names a task with ``when: result is changed`` that
          a failure has lost.'
        - '``missing-daemon-reload`` names the daemon-reload handler that the play
          already has.'
        - '``missing-notify`` also finds certificates, virtual hosts, environment
          files, units, package upgrades, programs and images that nothing applies,
          on Windows too.'
        - '``owed`` and ``history`` never make or write a ledger. They work on a read-only
          SQLite file, and for a PostgreSQL user who may only read.'
        - '``unknown-handler`` reports a near miss of a known handler even in a play
          with a role that is not installed.'
        - check - ``--fix`` makes the fixes that are certain, for ``missing-daemon-reload``,
          ``restart-before-daemon-reload``, ``validate-after-apply``, ``backward-notify``,
          ``handler-without-become``, ``restart-revives-stopped`` and ``shadowed-handler``,
          and leaves every other byte as it is. ``--diff`` prints them as a patch.
          The playbook takes ``belfry_fix`` and ``belfry_diff``.
        - check - the text and JSON reports say which findings can be fixed. SARIF
          carries the fixes, and its messages link their related locations.
        - deliver - ``--check`` lists the guards, the needed tasks and the handlers
          that a chain may set off.
        - deliver - add ``--yes``, and the extra variable ``belfry_deliver_yes``.
        - hold - a run that holds a handler names the tasks that would keep it from
          being delivered.
        - owed - each entry of the JSON has ``condition``, the number of the condition
          that keeps the debt, or null.
      release_summary: 'The ledger and ``belfry deliver`` now act only on what is
        certain. Otherwise they keep the debt and say why.

        The collection also asks the hosts which services run on old files, and whether
        a restart worked.

        Traces, ledgers and baselines of every earlier release still open.


        Upgrade in this order. The next section has every step in full.


        1. While no run is going, back up the ledger, and upgrade all the controllers
        that share it. The first real run moves it to schema 3, which earlier releases
        refuse. On PostgreSQL, make that run as the owner of the tables.

        2. Run ``belfry owed``. Each held debt has become a standing hold, so deliver
        or forget those that you no longer want.

        3. Run ``belfry check``. Add ``--trust`` if it needs your own plugins or vault
        script. Mend the new findings, or write a new baseline.

        4. Run ``belfry deliver PLAYBOOK --check`` while something is owed or held.
        Give each task that it lists ``belfry_needed``, so that a later delivery is
        not refused.

        5. Set ``belfry_verify: false`` on the handler of a unit that fails by design
        until a later play.

        6. Update the scripts that read the recap, the history or the exit code.

        7. If a payload ever held a password, change that password and delete the
        old traces.

        '
    fragments:
      - 0.3.0.yml
      - ask-the-host.yml
      - check-fix.yml
      - check-rules.yml
      - check-runs-no-code.yml
      - declarations-kept.yml
      - deliver-undecided.yml
      - five-conditions.yml
      - holds.yml
      - include-vars-precedence.yml
      - known-steps.yml
      - on-call.yml
      - payloads-cancelling-other-hosts.yml
      - reading-ends.yml
      - recap.yml
      - results.yml
      - rollouts.yml
      - same-place-and-act.yml
      - stale.yml
      - steering-failure.yml
      - storage.yml
      - verbs.yml
    modules:
      - description: Drop debts without running their handlers
        name: forget
        namespace: ''
      - description: Keep handlers from running, in every run on the ledger
        name: hold
        namespace: ''
      - description: Bring another ledger's debts, holds and history into this one
        name: import
        namespace: ''
      - description: End holds, without running what they have held
        name: release
        namespace: ''
      - description: Move a host's debts and holds to its new name
        name: rename
        namespace: ''
      - description: Tell when systemd units started and when files changed
        name: service_info
        namespace: ''
    release_date: '2026-12-31'
