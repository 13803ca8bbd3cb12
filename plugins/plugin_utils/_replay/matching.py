"""Finds, among the steps of a running play, the task and the handler that an old debt names."""

import os
from collections import defaultdict
from collections.abc import Callable

from .._ledger.debt import Debt, DebtKey, Identity, digest, key_of_an_ask
from .._model.play import RunningPlay
from .._model.reasons import Reason
from .._model.records import Handler, Outline, Step
from .._model.resolver import HandlerTable, spellings
from .fingerprinter import Fingerprinter

# What core puts in the place of a secret.
_MASK = "$REDACTED$"


def identify(step: Step, outline: Outline, ordinal: int = 0, legacy: bool = False) -> Identity:
    """`ordinal` tells unnamed handlers of one file apart. With `legacy`, as schema 1 knew the step."""
    name: object = step.source_name or step.action
    instance = step.role.parameters if step.role else ""
    if isinstance(step, Handler):
        instance = step.target
        known_as = step.source_name if step.no_log and not legacy else step.forecast or step.name
        name = known_as or [step.action, sorted({t.rpartition(" : ")[2] for t in step.listen}), ordinal]
    instance = instance if legacy else ""
    if step.role:
        return Identity(digest(step.role.fqcn, name), instance, "", step.title, step.role.name, *step.place)
    play = outline.key if step.place.file == outline.place.file else ""
    return Identity(
        digest(None, play, name), instance, os.path.realpath(step.place.file), step.title, None, *step.place
    )


class Names:
    """The identities of one play's steps."""

    def __init__(self, play: RunningPlay, playbook: str, mask: Callable[[str], str]) -> None:
        self.play, self.playbook, self.mask = play, playbook, mask
        self._known: dict[tuple[Step, bool], Identity] = {}

    def of(self, step: Step, legacy: bool = False) -> Identity:
        if (step, legacy) not in self._known:
            identity = identify(step, self.play.outline, self._ordinal(step), legacy)
            self._known[step, legacy] = identity._replace(name=self.mask(identity.name))
        return self._known[step, legacy]

    def masked(self, why: Reason) -> Reason:
        return why._replace(fields=tuple((name, self.mask(value)) for name, value in why.fields))

    def of_notify(self, step: Step, text: str, legacy: bool = False) -> Identity:
        """Stands for the handlers of a `notify` entry that are not known yet."""
        origin = self.of(step, legacy)
        return origin._replace(key=origin.key + digest(text), name=self.mask(text), role=None)

    def notify_entry(self, debt: Debt, step: Step) -> str | None:
        """The entry of the step's `notify` that an unresolved debt stands for. Older releases kept it in the key."""
        rest = debt.terms.handler.key.removeprefix(self.of(step).key)
        return next((e.text for e in step.notify if rest in (digest(e.text), e.text, self.mask(e.text))), None)

    def terms(self, handler: Identity, task: Step, notified: str, unresolved: bool = False) -> DebtKey:
        shown = self.mask(notified)
        key = "" if shown == notified else key_of_an_ask(notified)
        return DebtKey(handler, self.of(task), shown, self.play.outline.key, self.playbook, unresolved, key)

    def is_notified_by(self, debt: Debt, name: str) -> bool:
        """Release 0.2 kept only the masked name."""
        key = debt.terms.notification_key
        return key == key_of_an_ask(name) if key else debt.terms.notification in (name, self.mask(name))

    def notified_name(self, debt: Debt) -> str:
        """The name that the debt's task notified, unmasked if it stands for one handler or topic of this play."""
        if _MASK not in debt.terms.notification:
            return debt.terms.notification
        names = {name for each in self.play.table.handlers for name in (*spellings(each, each.name), *each.listen)}
        found = [name for name in names if self.is_notified_by(debt, name)]
        return found[0] if len(found) == 1 else debt.terms.notification

    def _ordinal(self, step: Step) -> int:
        if not isinstance(step, Handler) or step.name:
            return 0
        handlers = self.play.table.handlers
        alike = (h for h in handlers if not h.name and (h.action, h.listen) == (step.action, step.listen))
        return len({h.place for h in alike if h.place.file == step.place.file and h.place < step.place})


class Matcher:
    """With `by_name`, a play's own handler also stands for its twin in a playbook that is not being run."""

    def __init__(
        self, names: Names, fingerprinter: Fingerprinter, plays: list[Outline], portable: bool, by_name: bool
    ) -> None:
        self._names, self._fingerprinter, self._plays = names, fingerprinter, plays
        self._portable, self._by_name = portable, by_name
        self._found: dict[tuple[object, ...], list[Handler]] = {}
        self._by_key: dict[tuple[HandlerTable, bool], dict[str, list[Handler]]] = {}

    def may_have_moved(self, path: str) -> bool:
        """Whether what was at this path may be what this run has elsewhere, and not another project's."""
        return self._portable or not os.path.exists(path)

    def handlers_of(self, debt: Debt) -> list[Handler]:
        """Each use of a role has its own copy. The fingerprint tells which one the debt is of."""
        lost = debt.evidence.fingerprint
        key = (self._names.play.table, debt.terms.handler, lost and (lost.home, lost.code))
        if key not in self._found:
            self._found[key] = [] if debt.terms.unresolved else self._search(debt)
        return self._found[key]

    def _search(self, debt: Debt) -> list[Handler]:
        table, wanted, lost = self._names.play.table, debt.terms.handler, debt.evidence.fingerprint
        if (table, debt.is_legacy) not in self._by_key:
            index = self._by_key[table, debt.is_legacy] = defaultdict(list)
            for handler in (each for each in table.by_precedence if table.latest(each) is each):
                index[self._names.of(handler, debt.is_legacy).key].append(handler)
        namesakes = self._by_key[table, debt.is_legacy].get(wanted.key, [])
        if found := [each for each in namesakes if self._is_from_the_same_file(each, debt)]:
            return found
        plays = ((handler, play) for play in self._plays for handler in play.handlers)
        if any(identify(h, play, legacy=debt.is_legacy).same_step(wanted, self._portable) for h, play in plays):
            return []
        code_of = self._fingerprinter.like(debt).code_of
        twins = [h for h in table.by_precedence if not lost or (lost.code and lost.code == code_of(h))]
        # A handler that was only renamed has the same text in the same file.
        renamed = [
            h for h in twins if lost and lost.home == self._fingerprinter.home_of(h) and h.place.line == wanted.line
        ]
        by_name = self._by_name and not wanted.role
        own = (h for h in twins if by_name and h.role is None)
        return renamed or [h for h in own if wanted.name in (h.name, self._names.mask(h.name))]

    def _is_from_the_same_file(self, handler: Handler, debt: Debt) -> bool:
        wanted, lost, ours = debt.terms.handler, debt.evidence.fingerprint, self._names.of(handler, debt.is_legacy)
        home, old_home = self._fingerprinter.home_of(handler), lost.home if lost else os.path.realpath(wanted.file)
        if ours.instance != wanted.instance:
            return False
        if home == old_home or (not lost and not handler.role):
            return ours.same_step(wanted, self._portable)
        if os.path.basename(home) != os.path.basename(old_home):
            return False
        # A collection's role has its name to itself, wherever it is installed.
        if handler.role and handler.role.fqcn != handler.role.name:
            return True
        same_text = not lost or lost.code == self._fingerprinter.like(debt).code_of(handler)
        return same_text and self.may_have_moved(old_home) and (bool(handler.role) or ours.file == wanted.file)

    def is_task_of(self, debt: Debt, step: Step) -> bool:
        return debt.terms.task.same_step(self._names.of(step), self.may_have_moved(debt.terms.task.home))

    def belongs_to(self, debt: Debt, step: Step, named: tuple[str, ...] = ()) -> bool:
        """Whether this is the task that notified. `named` is its `notify` as rendered, once that is known."""
        if debt.terms.task.key != self._names.of(step).key or not self.is_task_of(debt, step):
            return False
        names, terms, table, outline = self._names, debt.terms, self._names.play.table, self._names.play.outline
        asks = [*named, *(text for entry in step.notify for text in (entry.text, *entry.guess))]
        reaches = not {*self.handlers_of(debt)}.isdisjoint(table.with_chains(table.reached_by(asks)))

        def is_the_same_use(task: Step) -> bool:
            return terms.task.instance == names.of(task, debt.is_legacy).instance

        namesakes = [t for t in outline.tasks if t.notify and names.of(t).key == terms.task.key and is_the_same_use(t)]
        if is_the_same_use(step) and (reaches or any(names.is_notified_by(debt, each) for each in asks)):
            # Tasks with one name, or none, are told apart by their lines for as long as the line still holds one.
            twins = {task.place for task in namesakes if task.notify == step.notify}
            return (terms.task.file, terms.task.line) not in twins - {step.place}
        if is_the_same_use(step):
            # The notify that stopped the run was corrected.
            return terms.unresolved and {task.place for task in namesakes} == {step.place}
        # The role's parameters were edited, in a way that leaves what the handler acts on as it was.
        unsure = any(task.opaque or (task.includes and task.loops) for task in outline.tasks)
        return reaches and self.is_its_play(debt) and not unsure and not namesakes

    def has_its_task_ahead(self, debt: Debt) -> bool:
        """Whether another play is to come that has the debt's task, or this one has it in `post_tasks`."""
        outline = self._names.play.outline
        here = next((index for index, play in enumerate(self._plays) if play.place == outline.place), len(self._plays))
        later = (play for play in self._plays[here + 1 :] if not play.hosts or debt.host in play.hosts)
        ahead = [(task, play) for play in later for task in play.tasks]
        ahead += [(task, outline) for task in outline.tasks if task.section == "post_tasks"]
        return any(
            task.notify and task.runs and identify(task, play).key == debt.terms.task.key for task, play in ahead
        )

    def is_its_play(self, debt: Debt) -> bool:
        same_file = os.path.basename(debt.terms.playbook) == os.path.basename(self._names.playbook)
        return same_file and debt.terms.play == self._names.play.outline.key
