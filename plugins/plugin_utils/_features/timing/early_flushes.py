"""`belfry_timing` and `belfry_changed_items_only`: which handlers run right after a task, or just before it."""

from collections.abc import Callable, Iterable

from ..._model.events import StepFinished
from ..._model.play import RunningPlay
from ..._model.records import Handler, Step
from ..._model.tracker import Tracker


class EarlyFlushes:
    """For one batch of a play."""

    def __init__(self, play: RunningPlay, tracker: Tracker) -> None:
        self._play, self._tracker = play, tracker
        # By host: the task that has just finished, and its notifications that are to be flushed at once.
        self.immediate: dict[str, tuple[Step, list[str]]] = {}
        self._predicted_immediate: dict[tuple[str, Step], list[str]] = {}

    def may_notify(self, step: Step, name: str, has_changed: bool) -> bool:
        """Whether a result or loop item notifies this name. A `before` handler has run already."""
        counts = has_changed or not step.declared.changed_items_only
        return counts and self._tracker.notification(step, name).timing != "before"

    def step_finished(self, event: StepFinished) -> None:
        predicted = self._predicted_immediate.pop((event.host, event.step), [])
        names = [notification.name for notification in event.fired if notification.timing == "immediately"]
        if event.result.status == "ok" and (names or predicted):
            self.immediate[event.host] = (event.step, names + predicted)

    def notify_predicted(
        self, host: str, step: Step, names: Iterable[str], simulated: bool, tell_core: Callable[[str, str], object]
    ) -> list[Handler]:
        """Returns the handlers to run before the task.

        If there are any, the task's other handlers are notified now as well. A service that has been stopped is
        then started again even if the task fails or changes nothing.
        """
        table = self._play.table
        notifications = [
            self._tracker.notification(step, name, "predicted", simulated) for name in names if table.resolve(name)
        ]
        first = table.reached_by(each.name for each in notifications if each.timing == "before")
        if first:
            for notification in notifications:
                tell_core(host, notification.name)
                notification.source = notification.target = host
                self._tracker.notify(notification)
            self._predicted_immediate[host, step] = [n.name for n in notifications if n.timing == "immediately"]
        return first
