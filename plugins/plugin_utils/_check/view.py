"""A play as the rules see it: who notifies what, and which handlers share a flush."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from .._features.ordering.declared import declared_edges, split_cycles
from .._model.effects import Act
from .._model.options import Options
from .._model.ordering import Edge
from .._model.records import Handler, Outline, Step
from .._model.resolver import HandlerTable, Match
from .._templates.conditions import terms_of
from .._templates.scanner import variables_in_expression


class Sender(NamedTuple):
    """A step that notifies. `table` holds the handlers at its flush, and `segment` numbers that flush."""

    step: Step
    table: HandlerTable
    segment: int
    # If the step is a handler or a step inside one: that handler.
    within: Handler | None = None

    def matches(self, certain: bool = False) -> Iterator[tuple[str, Match]]:
        """Each match, with the entry of `notify` as it was written."""
        for entry in self.step.notify:
            for name in entry.names if entry.literal or not certain else ():
                for match in self.table.resolve(name):
                    yield entry.text, match

    def handlers(self, certain: bool = False) -> list[Handler]:
        return sorted({match.handler for _text, match in self.matches(certain)}, key=self.table.rank.__getitem__)

    def chain(self) -> list[Handler]:
        """The handlers that it notifies, and all that those may notify in turn."""
        return self.table.with_chains(self.handlers())

    def flush_delays(self) -> dict[Handler, int]:
        """Each handler that this step may lead to, with the number of flushes that pass before it runs.

        A handler that notifies one defined above it makes that one wait for the next flush.
        """
        waits = dict.fromkeys(self.handlers(), 0)
        unseen = list(waits)
        while unseen:
            source = unseen.pop()
            for target in () if source.effects.never_changes and not source.steps else self.table.notified_by(source):
                wait = waits[source] + (self.table.rank[target] <= self.table.rank[source])
                if wait < waits.get(target, math.inf):
                    waits[target] = wait
                    unseen.append(target)
        return waits


def home_of(step: Step) -> str | None:
    """The path of the step's role, which is the same for every use of that role."""
    return step.role.path if step.role else None


def acts_of(handler: Handler) -> list[Act]:
    return [act for part in handler.parts for act in part.effects.acts]


def likely_acts_of(handler: Handler) -> list[Act]:
    return [act for part in handler.parts for act in part.traits.acts]


def is_conditional(handler: Handler) -> bool:
    return any(part.conditions for part in handler.parts if part is handler or part.effects.acts)


def asked_only_by(step: Step, other: Step) -> set[str]:
    """The variables in those conditions of `step` that `other` does not have too."""
    shared = {term for gate in other.gates for term in terms_of(gate)}
    return variables_in_expression([gate for gate in step.gates if not terms_of(gate) <= shared])


def may_exclude(one: Step, other: Step) -> bool:
    """Whether the two may be meant for different hosts: they test one variable differently, or an include picks one."""
    return one.traits.excludes(other.traits) or bool(asked_only_by(one, other) & asked_only_by(other, one))


class PlayView:
    def __init__(
        self,
        outline: Outline,
        options: Options,
        others: Sequence[Outline] = (),
        rule_ids: frozenset[str] = frozenset(),
        table: HandlerTable | None = None,
    ) -> None:
        self.outline = outline
        self.options = options
        self.others = others
        self.rule_ids = rule_ids
        self.table = table or HandlerTable(outline.handler_blocks)
        self._tables = {len(outline.handler_blocks): self.table}
        # Under `sorted` and `notified`, our strategy reorders the handlers, so the order rules report nothing.
        self.order = options.order if outline.has_our_strategy else "defined"

    def table_of(self, blocks: int) -> HandlerTable:
        if self.outline.partial:
            return self.table
        if blocks not in self._tables:
            self._tables[blocks] = HandlerTable(self.outline.handler_blocks[:blocks])
        return self._tables[blocks]

    @cached_property
    def segments(self) -> list[list[Step]]:
        """The play's tasks, split into segments that each end with a flush that is certain to run."""
        segments: list[list[Step]] = [[]]
        for step in self.outline.tasks:
            if segments[-1] and segments[-1][-1].section != step.section:
                segments.append([])
            segments[-1].append(step)
            if step.meta == "flush_handlers" and step.declared.only is None and step.unreached in self._always_reached:
                segments.append([])
        return segments

    @property
    def _always_reached(self) -> tuple[object, ...]:
        return (None, self.outline.unreached)

    def may_not_load(self, handler: Handler) -> bool:
        """Whether the include that loads the handler may be skipped. A run sees only what it has loaded."""
        return not self.outline.partial and handler.unreached not in self._always_reached

    @cached_property
    def task_senders(self) -> list[Sender]:
        senders = []
        later = [step.blocks_loaded for step in self.outline.tasks[1:]] + [len(self.outline.handler_blocks)]
        loaded_after = dict(zip(self.outline.tasks, later, strict=False))
        for number, segment in enumerate(self.segments):
            senders += [Sender(s, self.table_of(loaded_after[segment[-1]]), number) for s in segment if s.notify]
        return senders

    @cached_property
    def changing_senders(self) -> list[Sender]:
        """The notifying tasks that run and can change. An excerpt has none, for the rules that need the whole play."""
        senders = () if self.outline.partial else self.task_senders
        return [each for each in senders if each.step.runs and not each.step.effects.never_changes]

    @cached_property
    def _positions(self) -> dict[Step, int]:
        return {step: position for position, step in enumerate(self.outline.tasks)}

    def after(self, step: Step) -> list[Step]:
        """The play's later tasks."""
        return self.outline.tasks[self._positions[step] + 1 :]

    def until_flush(self, step: Step) -> Iterator[Step]:
        """The later tasks that may run with this one, as far as the first place where the handlers may run."""
        for task in (each for each in self.after(step) if each.runs and not each.traits.excludes(step.traits)):
            if task.meta == "flush_handlers" or task.opaque or task.section != step.section:
                return
            yield task

    def pending(self, segment: int) -> dict[Handler, list[Step]]:
        """The handlers that may run at the end of this segment, each with the tasks that can set it off."""
        return self._pending.get(segment, {})

    @cached_property
    def _pending(self) -> dict[int, dict[Handler, list[Step]]]:
        pending: dict[int, dict[Handler, list[Step]]] = defaultdict(dict)
        for sender in self.task_senders:
            if sender.step.runs and not sender.step.effects.never_changes:
                for handler in sender.chain():
                    pending[sender.segment].setdefault(handler, []).append(sender.step)
        return pending

    @cached_property
    def variables_set(self) -> set[str]:
        """What any task or handler of this play or an earlier one registers or sets."""
        outlines = [*takewhile(lambda each: each.uid != self.outline.uid, self.others), self.outline]
        steps = (step for each in outlines for step in (*each.tasks, *(p for h in each.handlers for p in h.parts)))
        return {name for step in steps for name in step.sets}

    def run_position(self, sender: Sender, handler: Handler) -> float:
        """Where in the segment the notified handler runs, counted in tasks. Equal positions mean the same flush."""
        table, segment = sender.table, self.segments[sender.segment]
        if not (self.outline.has_our_strategy and self._has_timers):
            return math.inf
        position = segment.index(sender.step)

        def covers(handlers: list[Handler]) -> bool:
            return any(each.definition == handler.definition for each in table.with_chains(handlers))

        timings = {sender.step.declared.timing_of(text) for text, m in sender.matches() if covers([m.handler])}
        if timings and "delayed" not in timings:
            return position + (0.25 if "immediately" in timings else -0.25)
        flushes = (n for n, step in enumerate(segment) if n > position and step.declared.only is not None)
        return next((n for n in flushes if covers(table.reached_by(segment[n].declared.only or ()))), math.inf)

    @cached_property
    def _has_timers(self) -> bool:
        return any(step.declared.timing or step.declared.only is not None for step in self.outline.tasks)

    def may_run_in_order(self, sender: Sender, first: Handler, then: Handler) -> bool:
        """Whether declarations can put these two of the task's handlers in this order, however they are defined."""
        return self.lacks_partial_flushes or self.run_position(sender, first) < self.run_position(sender, then)

    @cached_property
    def lacks_partial_flushes(self) -> bool:
        """Whether this is only an excerpt of a play that has flushes with `belfry_only`, which it may not show."""
        whole = (step for each in self.others if each.uid == self.outline.uid for step in each.tasks)
        return self.outline.partial and any(step.declared.only is not None for step in whole)

    @cached_property
    def senders(self) -> list[Sender]:
        """The notifying tasks, then the notifying handlers. A handler that was loaded twice counts once."""
        handlers = {handler.definition: handler for handler in self.table.handlers}.values()
        chained = [
            Sender(part, self.table, -1, handler) for handler in handlers for part in handler.parts if part.notify
        ]
        return self.task_senders + chained

    @cached_property
    def triggers(self) -> dict[object, list[Sender]]:
        """For each handler definition, the tasks that may set it off, directly or through a chain."""
        triggers: dict[object, list[Sender]] = defaultdict(list)
        for sender in self.task_senders:
            for handler in sender.chain():
                triggers[handler.definition].append(sender)
        return triggers

    @cached_property
    def has_unread_notifiers(self) -> bool:
        """Whether something that we cannot read may notify any handler."""
        steps = (*self.outline.tasks, *(part for handler in self.table.handlers for part in handler.parts))
        hidden = any(step.opaque or not all(entry.literal for entry in step.notify) for step in steps)
        return hidden or self.outline.partial or self.outline.is_fragment or bool(self.outline.gaps)

    @cached_property
    def declared_order(self) -> tuple[list[Edge], list[list[Edge]]]:
        return split_cycles(declared_edges(self.table))


def cancels(view: PlayView, task: Step, handler: Handler) -> bool:
    """Whether the task's `belfry_cancels` names this handler, or a handler that notifies it."""
    named = view.table.reached_by(task.declared.cancels)
    return any(each.definition == handler.definition for each in view.table.with_chains(named))
