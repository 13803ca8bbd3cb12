"""Puts an outcome into words: why it came about, and what to do."""

import re

from .._model.causes import kind_of, reason_of
from .._model.delivery import ON_DEMAND
from .._model.events import Outcome
from .._model.payloads import payloads_of
from .._model.resolver import Match
from .._model.results import Flush, Notification
from .._model.text import host_list, listed
from .plain import short_place

_LONGEST_CHAIN, _MOST_ASKERS = 6, 10
_CAUSES = {
    "host_failed": "host failed at {step}",
    "handler_failed": "queued behind {step}, which failed",
    "unreachable": "host was unreachable at {step}",
    "play_aborted": "play was aborted when {host} failed at {step}",
    "ended": "`meta: {meta}` ({place}) came before a flush",
    "backward": "notified by {step}, which does not run before it, with no flush left",
    "passed_over": "after the rescued failure of {step}, Ansible resumed behind it and passed this one over",
    "refreshed": "`meta: refresh_inventory` at {step} made Ansible forget it",
    "flush_filtered": "--skip-tags removed the implicit flushes",
    "no_flush": "no flush followed",
    "unforeseen": "{step} changed although check mode had predicted no change, so nothing ran before it",
    "loop_failed": "an item of {step} changed, then another failed the task",
    "check_mode": "{step} really changed the host, but the handler ran in check mode",
    "skipped_in_check": "{step} really changed the host, but the handler's `when` was false in this `--check` run",
    "retried": "{step} changed the host in an attempt that was retried, and only the last attempt can notify",
    "interrupted": "the run was interrupted at {step}",
    "withheld": "the run was refused, because this handler's order is wrong at {step}",
    "rollout_halted": "the rollout was halted when {host} failed at {step}",
    "left_unfinished": "the rollout was halted when {host} left it unfinished at {step}",
    "earlier_died": "the rollout was halted when the service on {host} was found dead after its turn at {step}",
    "rollout_busy": "a run by {user} had been inside this rollout since {since}",
    "rollout_unclaimed": "the ledger could not tell whether another run was inside this rollout",
    "left_half_done": "the rollout was halted, because an earlier run left {host} half done and it is not resuming",
    "cannot_roll": "it could not be rolled as declared at {step}",
    "failed": "failed at {step}",
    "rescued": "failed at {step}; a rescue caught it",
    "ignored": "failed at {step}; the error was ignored",
    "spared": "failed at {step}; the run finishes its other tasks and then exits 2",
    "absorbed": "absorbed by {step}",
    "cancelled": "cancelled by {step}",
    "unchanged": "{step} reported no change",
    "task_skipped": "{step} was skipped",
    "task_failed": "{step} failed, and a failed task notifies nothing",
}
_OTHER_REASONS = {
    "plain": "",
    "started": "nothing waited for it to end (`poll: 0`)",
    "missed": "the change was on {missed}, where it did not act",
    "started_and_missed": "nothing waited for it to end (`poll: 0`); the change was on {missed}, where it did not act",
    "died": "{unit} did not stay up: it is {state}; see `{log}`",
    "already_loaded": "not needed: the service is up, and has started since its files last changed",
    "held": "kept back by a hold",
    "condition": "when: {conditions}",
    "nothing_to_do": "its loop was empty, or its module had nothing to do",
    "no_check_mode": "its module does not run in check mode",
}
# By the code of a reason. A cause whose step is not known is worded without it.
WORDING = {
    **{f"outcome_{kind}": text.replace("{step}", '"{step}" ({place})') for kind, text in _CAUSES.items()},
    **{f"outcome_{kind}_no_step": re.split(" (?:at|when) {", text)[0] for kind, text in _CAUSES.items()},
    **{f"outcome_{kind}": text for kind, text in _OTHER_REASONS.items()},
}
_BY_HAND = "a rerun will not notify it again, so run it by hand"
BEFORE_ADVICE = "it must run before its task, so do not run it now; fix the cause, and run the playbook again"
_ADVICE = {
    "host_failed": f"{_BY_HAND}; `force_handlers` or the belfry.handlers.ledger callback prevents this",
    "handler_failed": f"fix the failed handler; {_BY_HAND}",
    "ended": f"{_BY_HAND}; put `meta: flush_handlers` before the end",
    "backward": f"{_BY_HAND}; define it below the handler that notifies it",
    "passed_over": f"{_BY_HAND}; flush twice after the rescue, or use `order: sorted`",
    "refreshed": f"{_BY_HAND}; make the refresh the last handler, or a task after a flush",
    "flush_filtered": f"{_BY_HAND}; do not skip the `always` tag",
    "unforeseen": "see whether the change needed it; check mode cannot predict this task as it is written",
    "check_mode": f"{_BY_HAND}; give the handler `check_mode: false` too",
    "skipped_in_check": "a real run will not notify it again; if it is needed, run it by hand",
}
_LOST_TO_A_FAILURE = ("host_failed", "handler_failed", "unreachable", "play_aborted", "rollout_halted", "loop_failed")
_HOW = {"name": "by name", "role_name": "by role and name", "listen": "by listen topic"}


def why(outcome: Outcome) -> str:
    """Empty for a handler that simply ran."""
    code, fields = reason_of(outcome)
    return worded(WORDING[code], dict(fields))


def worded(words: str, fields: dict[str, str]) -> str:
    # A field may be another program's message, which ends its own sentence.
    for name in (name for name, value in fields.items() if value.endswith((".", "?", "!"))):
        words = words.replace(f"{{{name}}}.", f"{{{name}}}")
    return words.format_map(fields | {"place": short_place(fields.get("place", ""))})


def is_unforeseeable(outcome: Outcome) -> bool:
    """A step may fail in check mode only because an earlier change was simulated, so the real run may pass."""
    is_failure = outcome.reason in _LOST_TO_A_FAILURE or (outcome.status == "failed" and outcome.simulated)
    return outcome.is_hypothetical and is_failure


def advice(outcome: Outcome) -> str:
    if outcome.is_hypothetical:
        is_certain = outcome.status == "lost" and not is_unforeseeable(outcome)
        return "nothing really changed in check mode, but a real run would lose it the same way" if is_certain else ""
    if outcome.status == "held":
        return "deliver it when the time is right; `belfry owed` gives the command"
    if outcome.is_for_before and not (outcome.cause and outcome.cause.kind == "unforeseen"):
        return BEFORE_ADVICE
    if outcome.status == "died":
        return "read that log, fix the service and start it again; a rerun with no new change will not"
    if outcome.status == "failed":
        return f"fix the failure; {_BY_HAND}"
    fallback = f"{_BY_HAND}; the belfry.handlers.ledger callback would deliver it in the next run"
    return _ADVICE.get(kind_of(outcome, outcome.cause), fallback) if outcome.cause else fallback


def chain(notification: Notification, handler_name: str) -> str:
    """From a handler back to the task that began it, as `topic <- handler <- task`."""
    links: list[str] = []
    current: Notification | None = notification
    while current and len(links) < _LONGEST_CHAIN:
        if current.shown.rpartition(" : ")[2] != handler_name and current.result != "replayed":
            links.append(current.shown)
        handler_name = current.step.title
        is_owed = current.result == "replayed" and handler_name != ON_DEMAND
        links.append(handler_name + (" (owed from an earlier run)" if is_owed else ""))
        current = current.run.notifications[0] if current.run and current.run.notifications else None
    return " <- ".join(links + (["...", notification.roots[0].step.title] if current else []))


def notified_by(outcome: Outcome, most: int | None) -> str:
    chains = list(dict.fromkeys(chain(notification, outcome.handler.title) for notification in outcome.notifications))
    askers = [host for each in outcome.notifications for host in each.asked_by]
    asked = f" on {host_list(askers, most is None or len(askers) <= _MOST_ASKERS)}" if askers else ""
    return f"<- {listed(chains, most)}{asked}" if chains else ""


def handed(outcome: Outcome, most: int | None) -> str:
    values = ["(secret)" if each.is_secret else each.text for each in payloads_of(outcome.notifications)]
    shown = [text if most is None or len(text) <= 40 else f"{text[:37]}..." for text in values]
    return f"(payloads: {listed(shown, most)})" if shown else ""


def flush_name(flush: Flush) -> str:
    if flush.kind == "explicit":
        return f"the flush at {flush.place}"
    if flush.kind in ("immediately", "before"):
        return f"the flush {'right after' if flush.kind == 'immediately' else 'before'} {flush.place}"
    return f"the flush after {flush.kind}"


def resolution(match: Match) -> str:
    hidden = "".join(f"; shadows {other.label} ({other.place})" for other in match.shadowed)
    return f"{match.handler.label} ({match.handler.place}) {_HOW[match.by]}{hidden}"


def for_the_trace(outcome: Outcome, has_ledger: bool) -> tuple[str, str]:
    """The explanation and the advice that are written beside an outcome. Either may be empty."""
    is_trouble = outcome.status in ("lost", "failed")
    if is_trouble and has_ledger and outcome.can_be_owed:
        return why(outcome), "the ledger has it as owed; `belfry owed` says what will deliver it"
    return why(outcome), advice(outcome) if is_trouble or outcome.status in ("held", "died") else ""
