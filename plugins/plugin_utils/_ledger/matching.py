"""Finds, among the steps of a running play, the task and the handler that an old debt names."""

from collections.abc import Callable

from .._model.records import Handler, Outline, Step
from .._model.resolver import HandlerTable
from .debt import Debt, Identity, identify


class Names:
    """The identities of one play's steps."""

    def __init__(
        self, outline: Outline, playbook: str, table: Callable[[], HandlerTable], mask: Callable[[str], str]
    ) -> None:
        self.outline, self.playbook, self.table, self.mask = outline, playbook, table, mask
        self._known: dict[Step, Identity] = {}

    def of(self, step: Step) -> Identity:
        if step not in self._known:
            identity = identify(step, self.outline, self._ordinal(step))
            self._known[step] = identity._replace(name=self.mask(identity.name))
        return self._known[step]

    def _ordinal(self, step: Step) -> int:
        if not isinstance(step, Handler) or step.name:
            return 0
        alike = (h for h in self.table().handlers if not h.name and (h.action, h.listen) == (step.action, step.listen))
        return len({h.place for h in alike if h.place.file == step.place.file and h.place < step.place})


class Matcher:
    """With `by_name`, a play's own handler also stands for its namesake in a playbook that is not being run."""

    def __init__(self, names: Names, plays: list[Outline], portable: bool, by_name: bool) -> None:
        self._names, self._plays, self._portable, self._by_name = names, plays, portable, by_name
        self._found: dict[tuple[HandlerTable, Identity], Handler | None] = {}
        self._tasks: dict[Identity, list[Step]] = {}

    def handler_of(self, debt: Debt) -> Handler | None:
        key = (self._names.table(), debt.terms.handler)
        if key not in self._found:
            self._found[key] = self._search(*key)
        return self._found[key]

    def _search(self, table: HandlerTable, wanted: Identity) -> Handler | None:
        found = next((h for h in table.by_precedence if self._names.of(h).same(wanted, self._portable)), None)
        if found or not self._by_name or wanted.role:
            return found
        if any(identify(h, play).same(wanted, self._portable) for play in self._plays for h in play.handlers):
            return None
        return next((h for h in table.by_precedence if h.role is None and h.name == wanted.name), None)

    def _namesakes(self, wanted: Identity) -> list[Step]:
        if wanted not in self._tasks:
            notifying = (task for task in self._names.outline.tasks if task.notify)
            self._tasks[wanted] = [task for task in notifying if self._names.of(task).same(wanted, self._portable)]
        return self._tasks[wanted]

    def belongs_to(self, debt: Debt, step: Step, named: tuple[str, ...] = ()) -> bool:
        """`named` is the step's `notify` as rendered, once that is known."""
        names, terms, table = self._names, debt.terms, self._names.table()
        if not terms.task.same_step(names.of(step), self._portable):
            return False
        asks = [*named, *(text for entry in step.notify for text in (entry.text, *entry.guess))]
        reaches = self.handler_of(debt) in table.with_chains(table.reached_by(asks))
        same_instance = terms.task.instance == names.of(step).instance
        tasks, namesakes = names.outline.tasks, self._namesakes(terms.task)
        if same_instance and (reaches or terms.notification in map(names.mask, asks)):
            # Tasks with one name, or none, are told apart by their lines for as long as the line still holds one.
            twins = {task.place for task in namesakes if task.notify == step.notify}
            return (terms.task.file, terms.task.line) not in twins - {step.place}
        if same_instance:
            # The notify that stopped the run was corrected.
            return terms.unresolved and {task.place for task in namesakes} == {step.place}
        # The role's parameters were edited, in a way that leaves what the handler acts on as it was.
        unsure = any(task.opaque or (task.includes and task.loops) for task in tasks)
        same_play = (terms.play, terms.playbook) == (names.outline.key, names.playbook)
        return reaches and same_play and not unsure and not namesakes
