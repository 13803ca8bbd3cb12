"""`belfry_absorbs`: a handler that has run makes the pending handlers that it names unnecessary."""

from ..._model.events import Outcome
from ..._model.payloads import canonical, payloads_of
from ..._model.steering import SteerablePlay
from ..._model.tracker import Tracker
from ..._replay.payload_readers import reads_payloads


def absorb(play: SteerablePlay, tracker: Tracker, outcome: Outcome) -> None:
    """A handler stays if it was notified after the other had started, or for a payload that the other did not get."""
    host, due, table = outcome.host, tracker.host(outcome.host).due, play.table
    named = table.reached_by(outcome.handler.declared.absorbs)
    handed = {canonical(each.text) for each in payloads_of(outcome.notifications)}
    for handler in sorted((each for each in due if table.latest(each) in named), key=table.rank.__getitem__):
        notifications = due[handler]
        has_other_payload = any(canonical(each.text) not in handed for each in payloads_of(notifications))
        if has_other_payload and reads_payloads(outcome.handler, play, host):
            continue
        if notifications and all(
            each.sequence < outcome.started and each.simulated >= outcome.simulated for each in notifications
        ):
            play.disarm(handler, host)
            tracker.absorb(host, handler, outcome.handler)
