"""Lines shown while the play runs: what each notification reached, each move, each hold and each batch."""

from collections import defaultdict
from collections.abc import Callable

from .._model.events import Event, Notified, Outcome, PlayEnded, Reordered, Rolled, StepAnnounced
from .._model.text import Line, host_list
from . import explanations


class LiveLines:
    """Collects lines until the next task starts, so that hosts with the same text share one line."""

    def __init__(self, show: Callable[[list[Line]], None], resolutions: bool) -> None:
        self._show = show
        self._resolutions = resolutions
        self._waiting: dict[tuple[str, str], list[str]] = defaultdict(list)

    def hear(self, event: Event) -> None:
        if isinstance(event, Reordered):
            move = event.move
            text = f"`{move.handler.label}` runs {move.direction} `{move.other.label}` ({move.why})"
            self._waiting["moved", text].append(event.host)
        elif isinstance(event, Notified) and self._resolutions:
            notification = event.notification
            reached = "; ".join(map(explanations.resolution, event.matches)) or "nothing"
            text = f"{notification.step.located} -> {notification.shown} -> {reached}"
            self._waiting["resolved again" if event.again else "notified", text].append(event.host)
        elif isinstance(event, Outcome) and event.status == "held" and self._resolutions:
            text = f"`{event.handler.label}` {explanations.why(event)}"
            self._waiting["would hold" if event.is_hypothetical else "held", text].append(event.host)
        elif isinstance(event, Rolled) and event.state == "begun":
            self._waiting["rolling", f"`{event.name}`, batch {event.batch}"].append(event.host)
        elif isinstance(event, (StepAnnounced, PlayEnded)):
            self.flush()

    def flush(self) -> None:
        waiting, self._waiting = self._waiting, defaultdict(list)
        self._show(
            [Line(f"{verb}: [{host_list(hosts, False)}] {text}", "note") for (verb, text), hosts in waiting.items()]
        )
