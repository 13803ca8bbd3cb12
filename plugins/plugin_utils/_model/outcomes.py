"""Decides the status and the reason of each outcome."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from .events import Outcome
from .hosts import Ending, HostLog
from .records import Handler, Step
from .resolver import HandlerTable
from .results import Cause, Notification, Result, Run

_MOST_USEFUL_FIRST = ("task_failed", "unchanged", "task_skipped")
_CONTROLLER = ("localhost", "127.0.0.1", "::1")


def result_of_steps(run: Run, included: Result) -> tuple[Step, Result]:
    """The result of a whole `include_tasks` handler: a failure that was ignored, a skip of all steps, or a pass."""
    steps = [(step, result) for step, result in run.steps if not (step.includes and result.status == "ok")]
    changed = any(result.changed for _step, result in steps)
    for step, result in sorted(steps, key=lambda each: not each[1].spared):
        # If the step registers its result, the playbook is assumed to deal with the failure.
        if result.spared or ((result.status == "failed" or result.hides_failure) and not step.registers):
            return step, replace(result, changed=changed)
    if steps and all(result.status == "skipped" for _step, result in steps):
        return run.handler, steps[0][1]
    return run.handler, replace(included, changed=changed)


def outcomes_of_run(host: HostLog, run: Run, step: Step, result: Result, is_check_run: bool) -> Iterator[Outcome]:
    """The outcome on the host that ran the handler, then on those that `run_once` covered."""
    results = [result for step, result in run.steps if not step.includes] if run.handler.includes else [result]
    acts = [result for result in results if result.status != "skipped"]
    delegates = tuple(dict.fromkeys(act.delegate for act in acts if act.delegate and act.delegate != host.name))
    probes = tuple((part, probe) for part, ended in run.steps or [(step, result)] for probe in ended.probes)
    for name, each in {host.name: run, **run.covered}.items():
        outcome = Outcome(
            name,
            run.handler,
            "ran",
            None,
            each.notifications,
            each.flush,
            started=run.sequence,
            began=run.began,
            duration=max(0.0, run.ended - run.began),
            ran_on=host.name if run.covered or result.run_once else None,
            delegates=delegates,
            changed=result.changed,
            simulated=result.simulated,
            host_failed=host.problems.failed,
            steps=tuple(run.steps),
            probes=probes if name == host.name else (),
        )
        real = next((n for n in each.notifications if not n.simulated), None)
        if result.status == "failed" or (result.status == "ok" and result.hides_failure):
            outcome.status, outcome.cause = "failed", Cause(_kind_of_failure(result), step)
            outcome.death = next((probe.death for probe in result.probes if probe.death), None)
            outcome.reason = "not_running" if outcome.death else None
        elif result.status == "unreachable":
            outcome.status, outcome.reason, outcome.cause = "lost", "unreachable", Cause("unreachable", step)
        elif result.false_conditions and is_check_run and real:
            # Check mode may be why the condition was false, and the next run will see no change, so count it as lost.
            outcome.status, outcome.reason, outcome.cause = "lost", "check_mode", Cause("skipped_in_check", real.step)
            outcome.conditions = result.false_conditions
        elif result.status == "skipped" and result.skip_reason == "condition":
            outcome.status, outcome.reason, outcome.conditions = "skipped", "condition", result.false_conditions
        elif result.simulated and real:
            outcome.status, outcome.reason, outcome.cause = "lost", "check_mode", Cause("check_mode", real.step)
        elif result.status == "skipped":
            outcome.status, outcome.reason = "skipped", "check_mode"
        elif result.probes and all(probe.was_loaded for probe in result.probes):
            outcome.status, outcome.reason = "skipped", "already_loaded"
        elif _is_left_running(acts):
            outcome.status = "started"
        if outcome.has_run:
            outcome.missed = _missed(host.name, acts, each.notifications)
        else:
            outcome.is_cut_off = any(act.is_cut_off and not act.simulated for act in acts)
        yield outcome


def _kind_of_failure(result: Result) -> str:
    if result.ignored or result.status == "ok":
        return "spared" if result.spared else "ignored"
    return "rescued" if result.rescued else "failed"


def _is_left_running(acts: list[Result]) -> bool:
    jobs = 0
    for act in acts:
        jobs = max(0, jobs + act.detached - act.saw_job_end)
    return jobs > 0


def _missed(host: str, acts: list[Result], notifications: list[Notification]) -> tuple[str, ...]:
    """The hosts that delegated notifiers changed, and on which the handler certainly did not act."""
    acted_on = {act.delegate if act.delegated else host for act in acts if act.delegated or act.connected}
    if not acted_on or None in acted_on:
        return ()
    # A change on the controller is usually made for the host: a build, a certificate, a call to an API.
    changes = (root for each in notifications for root in each.roots)
    elsewhere = (
        each.delegate for each in changes if each.delegate and each.delegate not in (each.source, *_CONTROLLER)
    )
    return tuple(name for name in dict.fromkeys(elsewhere) if name not in acted_on)


def skipped_as_absorbed(host: HostLog, handler: Handler, notifications: list[Notification], by: Handler) -> Outcome:
    return Outcome(
        host.name, handler, "skipped", "absorbed", notifications, host.flushes.current, Cause("absorbed", by)
    )


def outcomes_at_close(host: HostLog, table: HandlerTable, ending: Ending, cut_off: Handler | None) -> Iterator[Outcome]:
    """`cut_off` is the handler that was running on the host, or for it, when the play was stopped."""
    unsent: dict[Handler, Cause] = {}
    for notification, cause in host.unsent:
        for handler in host.handlers_of_unsent(notification, table):
            if (notification, handler.definition) not in host.fired:
                if handler not in host.due:
                    unsent[handler] = cause
                host.due.setdefault(handler, []).append(notification)
                host.fired.add(handler.definition)
    for handler in sorted(host.due, key=table.rank.__getitem__):
        notifications = host.due[handler]
        if handler in unsent:
            cause = unsent[handler]
            reason = "no_flush" if cause.kind == "unforeseen" else cause.kind
        else:
            reason, cause = ending.why_lost(host, handler, notifications)
        outcome = Outcome(host.name, handler, "lost", reason, notifications, cause=cause)
        outcome.host_failed, outcome.is_cut_off = host.problems.failed, handler is cut_off
        yield outcome
    yield from _not_notified(host, table)


def _not_notified(host: HostLog, table: HandlerTable) -> Iterator[Outcome]:
    named: dict[Handler, dict[Notification, None]] = defaultdict(dict)
    for notification in host.not_notified:
        if notification.name not in host.fired:
            for match in table.resolve(notification.name):
                if match.handler.definition not in host.fired:
                    named[match.handler][notification] = None
    for handler in sorted(named, key=table.rank.__getitem__):
        notifications = list(named[handler])
        telling = min(notifications, key=lambda notification: _MOST_USEFUL_FIRST.index(notification.result))
        cause = Cause(telling.result, telling.step)
        yield Outcome(host.name, handler, "not_notified", telling.result, notifications, cause=cause)
