"""The `missing-flush` rule."""

import math
from collections.abc import Iterator
from dataclasses import replace

from ..._model.findings import Finding, mention
from ..._model.records import Handler, Step
from ..rule import Rule
from ..view import PlayView, home_of, likely_acts_of, may_exclude

RULE = Rule("missing-flush", "warning", "A task needs what a handler does, and runs while that handler is pending")


def check(view: PlayView) -> Iterator[Finding]:
    for sender in (each for each in view.changing_senders if each.step.traits.writes):
        for handler in sender.chain():
            if view.run_position(sender, handler) == math.inf:
                yield from _install_from_old_index(view, sender.step, handler)
                yield from _request_to_old_process(view, sender.step, handler)


def _updates_index(step: Step) -> bool:
    return any(each.kind == "index" for each in step.traits.supplies)


def _install_from_old_index(view: PlayView, notifier: Step, handler: Handler) -> Iterator[Finding]:
    # `apt_repository` updates the index itself.
    sources = (each.path for each in notifier.traits.writes if each.kind == "file")
    adds_source = any(path.startswith("/etc/apt/sources.list") and "apt_repository" not in path for path in sources)
    if not adds_source or not any(map(_updates_index, handler.parts)):
        return
    own = (step for step in view.after(notifier) if home_of(step) == home_of(notifier))
    installs = [step for step in own if any(each.may_start for each in step.traits.supplies)]
    # Any of them may be the one that needs the new source, so only the last is sure to come too early.
    for task in view.until_flush(notifier) if installs else ():
        if _updates_index(task):
            return
        if task is installs[-1] and not may_exclude(notifier, task):
            yield _report(task, "installs packages", notifier, handler, "apt does not know the new source yet")


def _request_to_old_process(view: PlayView, notifier: Step, handler: Handler) -> Iterator[Finding]:
    units = {act.unit for act in likely_acts_of(handler) if act.verb in ("restart", "reload")}
    ports = {port for write in notifier.traits.writes if write.content for port in write.content.ports if port}
    started = False
    for task in view.until_flush(notifier) if units and ports else ():
        for verb, unit, _starts in task.traits.acts:
            if verb == "start":
                started = True
            elif verb not in ("test", "daemon-reload") and (unit in units or not unit.name):
                return
        if task.traits.needs_port in ports and not may_exclude(notifier, task):
            finding = _report(
                task, "needs the service", notifier, handler, "a running service still has its old config"
            )
            # After a start, the first install works. A request that changes something may suit the old process too.
            is_sure = home_of(task) == home_of(notifier) and not started and task.effects.kinds == {"wait"}
            yield finding if is_sure else replace(finding, severity="note")
            return


def _report(task: Step, needs: str, notifier: Step, handler: Handler, effect: str) -> Finding:
    return RULE.finding(
        f"`{task.title}` {needs} before `{handler.title}` has run",
        mention("too early", task),
        mention("notifies", notifier),
        mention("pending", handler),
        help=f"{effect}; put `meta: flush_handlers` before the task",
    )
