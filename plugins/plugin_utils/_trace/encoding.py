"""Events as the JSON objects of meta/trace.schema.json."""

import json
from collections.abc import Callable
from datetime import datetime, timezone
from typing import Any

from .._model import events
from .._model.payloads import distinct
from .._model.records import Handler, Step
from .._model.results import Flush, Notification

FORMAT = 1
Data = dict[str, Any]
# Gives an outcome's explanation and advice, which a trace carries for its readers.
Explain = Callable[[events.Outcome], tuple[str, str]]


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).isoformat(timespec="milliseconds")


def _step(step: Step, key: str) -> Data:
    return {key: step.title, "role": step.role.name if step.role else None, **step.place._asdict()}


def _defined(handler: Handler) -> Data:
    return {
        **_step(handler, "handler"),
        "listen": list(handler.listen),
        **_present(name_hidden=handler.has_secret_name),
    }


def _flush(flush: Flush | None) -> Data | None:
    return flush and {"number": flush.number, "kind": flush.kind, **(flush.place._asdict() if flush.place else {})}


def _notification(notification: Notification) -> Data:
    data = {**_step(notification.step, "task"), "notification": notification.shown, "result": notification.result}
    if notification.run:
        data["from_handler"] = _step(notification.run.handler, "handler")
        data["origins"] = [_step(step, "task") for step in dict.fromkeys(root.step for root in notification.origins)]
    if notification.step.notify_inherited_from:
        data["inherited_from"] = notification.step.notify_inherited_from._asdict()
    if notification.timing != "delayed":
        data["timing"] = notification.timing
    payloads = distinct(notification.payloads)
    return data | _present(
        check_mode=notification.simulated,
        delegated_to=notification.delegate,
        payloads=[json.loads(each.text) for each in payloads if not each.is_secret],
        hidden_payloads=sum(each.is_secret for each in payloads),
        asked_by=list(notification.asked_by),
        pattern=notification.pattern,
    )


def _present(**fields: object) -> Data:
    return {name: value for name, value in fields.items() if value}


def _span(outcome: events.Outcome) -> Data:
    if outcome.began is None or outcome.duration is None:
        return {}
    return {"began": timestamp(outcome.began), "duration": round(outcome.duration, 3)}


def _outcome(outcome: events.Outcome, explain: Explain) -> Data:
    cause, (explanation, advice) = outcome.cause, explain(outcome)
    conditions = [
        {"expression": each.expression, **each.place._asdict(), "inherited": each.inherited}
        for each in outcome.conditions
    ]
    return {
        **_step(outcome.handler, "handler"),
        "status": outcome.status,
        "reason": outcome.reason,
        **_span(outcome),
        "notifiers": [_notification(notification) for notification in outcome.notifications],
        **_present(
            flush=_flush(outcome.flush),
            cause=cause
            and {"kind": cause.kind, **(_step(cause.step, "task") if cause.step else {}), **_present(host=cause.host)},
            conditions=conditions,
            explanation=explanation,
            advice=advice,
            ran_on=outcome.ran_on,
            delegated_to=outcome.delegates[0] if len(outcome.delegates) == 1 else None,
            missed_hosts=list(outcome.missed),
            check_mode=outcome.simulated,
            cut_off=outcome.is_cut_off,
            steps=[{**_step(step, "task"), "status": result.status} for step, result in outcome.steps],
        ),
    }


def _notified(event: events.Notified) -> Data:
    resolved = [
        {**_step(match.handler, "handler"), "by": match.by, "shadowed": [_step(h, "handler") for h in match.shadowed]}
        for match in event.matches
    ]
    return {**_notification(event.notification), "resolved": resolved, **_present(again=event.again)}


def encode(event: events.Event, explain: Explain) -> tuple[str, Data] | None:
    """The event's name and its own fields, or None for an event that the trace does not hold."""
    match event:
        case events.Outcome():
            return "outcome", _outcome(event, explain)
        case events.Notified():
            return "notification", _notified(event)
        case events.FlushStarted():
            return "flush", {"flush": _flush(event.flush), "handlers": [_step(h, "handler") for h in event.handlers]}
        case events.Reordered(move=move):
            moved = {"direction": move.direction, "other": _step(move.other, "handler"), "why": move.why}
            return "reorder", {**_step(move.handler, "handler"), **moved, "flush": _flush(event.flush)}
        case events.Asked():
            where = {"notification": event.handler, "pattern": event.pattern, "targets": event.targets}
            return "ask", {**_step(event.step, "task"), **where}
        case events.Rolled():
            where = _present(batch=event.batch, at=event.step and _step(event.step, "task"))
            return "rollout", {"number": event.rollout, "name": event.name, "state": event.state, **where}
        case events.InDoubt():
            return "doubt", {**_step(event.step, "task"), "handlers": [_step(h, "handler") for h in event.handlers]}
        case events.Found():
            return "finding", event.finding.as_data()
        case events.Replayed():
            debt = {"id": event.debt_id, "handler": event.handler, "role": event.role, "in_doubt": event.in_doubt}
            return "replay", {**debt, "action": event.action, "why": event.why}
        case events.HandlersLoaded():
            handlers = {handler.definition: handler for handler in event.handlers}.values()
            return "handlers", {"handlers": [_defined(handler) for handler in handlers]}
        case events.PlayStarted(play=play):
            about = {"batch": play.batch, "hosts": list(play.hosts), "strategy": play.outline.strategy}
            return "play", {**play.outline.place._asdict(), **about}
        case events.RunEnded():
            return "run_end", {"interrupted": event.interrupted, "refused": event.refused}
    return None
