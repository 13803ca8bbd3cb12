"""Where each task stands in a play, and where a notifier's handlers run."""

from collections import defaultdict

from ..._model.delivery import Route
from ..._model.records import SECTIONS, Outline, Step
from .tasks import facts


class Positions:
    def __init__(self, play: Outline) -> None:
        self.tasks = [task for task in play.tasks if task.runs]
        self._indexes: dict[Route, list[int]] = defaultdict(list)
        for index, task in enumerate(self.tasks):
            self._indexes[facts(task).route].append(index)

    def of(self, step: Step, behind: int = -1) -> int | None:
        """The step's next place behind that index, or else its first, as in a loop.

        A task that could not be read ahead has the place of its include.
        """
        route = facts(step).route
        while route and route not in self._indexes:
            route = route[:-1]
        indexes = self._indexes.get(route)
        if not indexes:
            return None
        first = behind + (route == facts(step).route)
        return next((index for index in indexes if index >= first), indexes[0])

    def was_read_ahead(self, step: Step) -> bool:
        return facts(step).route in self._indexes

    def flush_for(self, notifier: Step | None) -> int:
        """The first place at which its handlers may run. A debt whose task is gone is paid at the end of `tasks`."""
        start = self.of(notifier) if notifier else None
        if notifier and start is not None and notifier.declared.times("immediately"):
            return start + 1
        section = SECTIONS.index(notifier.section if notifier else "tasks")
        for index, task in enumerate(self.tasks):
            is_explicit = task.meta == "flush_handlers" and start is not None and index > start
            if is_explicit or SECTIONS.index(task.section) > section:
                return index
        return len(self.tasks)
