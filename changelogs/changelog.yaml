---
ancestor: null
releases:
  0.1.0:
    changes:
      release_summary: The first release. It stores trace format 1, ledger schema 1 and baseline format 1.
    release_date: '2026-12-25'
  0.1.1:
    changes:
      bugfixes:
      - Under ``free`` and ``host_pinned``, another host's ``include_role`` no longer disturbs a flush, an absorption
        or a replay.
      - A handler that a partial flush left queued runs once, although its role is included again.
      - Under ``free``, one host's ``before`` prediction no longer holds up the others.
      - When a play stops early, an ``include_tasks`` handler is lost if it has steps left, and has run if it has
        none.
      - A loop's real change is recorded although an earlier item ran in check mode.
      - The recap names a handler that a failed handler would have notified.
      - The recap gives the command that delivers a stop whose start is held by ``max_age`` or ``replay_in_doubt``.
      minor_changes:
      - Runs cost less CPU and memory.
    release_date: '2026-12-25'
