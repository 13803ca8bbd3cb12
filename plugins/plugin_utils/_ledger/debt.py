"""A debt, and what identifies its task and its handler from one run to the next."""

from __future__ import annotations

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from .._model.records import Handler, Outline, Step


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:20]


class Identity(NamedTuple):
    """It holds no line number. A role's steps are known by their role, and a play's own by their file."""

    key: str
    # For a task, the role's parameters. For a handler, those that decide what it acts on.
    instance: str
    home: str
    name: str
    role: str | None
    file: str
    line: int

    @property
    def label(self) -> str:
        return f"{self.role} : {self.name}" if self.role else self.name

    def same_step(self, other: Identity, portable: bool) -> bool:
        """With `portable`, the project may be checked out in another folder than before."""
        return self.key == other.key and (self.home == other.home or (portable and self.file == other.file))

    def same(self, other: Identity, portable: bool) -> bool:
        return self.instance == other.instance and self.same_step(other, portable)


def identify(step: Step, outline: Outline, ordinal: int = 0) -> Identity:
    """`ordinal` tells unnamed handlers of one file apart."""
    name: object = step.source_name or step.action
    instance = step.role.parameters if step.role else ""
    if isinstance(step, Handler):
        instance = step.target
        name = (
            step.forecast or step.name or [step.action, sorted({t.rpartition(" : ")[2] for t in step.listen}), ordinal]
        )
    if step.role:
        return Identity(_digest(step.role.fqcn, name), instance, "", step.title, step.role.name, *step.place)
    play = outline.key if step.place.file == outline.place.file else ""
    return Identity(
        _digest(None, play, name), instance, os.path.realpath(step.place.file), step.title, None, *step.place
    )


@dataclass(frozen=True)
class Terms:
    """What is owed and for which task. Many hosts share one."""

    handler: Identity
    task: Identity
    notification: str
    play: str
    playbook: str
    # The notify is a template that was never rendered, so `handler` only stands for it.
    unresolved: bool = False

    @cached_property
    def text(self) -> str:
        about = {"notification": self.notification, "play": self.play, "playbook": self.playbook}
        steps = {"handler": self.handler._asdict(), "task": self.task._asdict()}
        return json.dumps({**steps, **about, "unresolved": self.unresolved})

    @classmethod
    def parse(cls, text: str) -> Terms:
        data: dict[str, Any] = json.loads(text)
        return cls(**{**data, "handler": Identity(**data["handler"]), "task": Identity(**data["task"])})


@dataclass(eq=False, slots=True)
class Debt:
    """One row. A run only ever removes rows that it has seen, so it cannot settle what came later."""

    row: int
    scope: str
    host: str
    terms: Terms
    recorded: float
    process: str
    in_doubt: bool = False
    reason: str = ""
    # The key of the failed handler that this one was queued behind.
    behind: str = ""

    @property
    def id(self) -> str:
        """What the user sees: one id for all the debts of one handler on one host."""
        handler = self.terms.handler
        return _digest(self.scope, self.host, handler.key, handler.instance, handler.home)[:8]

    @property
    def why(self) -> str:
        if self.in_doubt:
            return f'in doubt: "{self.terms.task.name}" started and never reported'
        return self.reason or "its run ended before the handler did"


def by_id(debts: Iterable[Debt]) -> dict[str, list[Debt]]:
    """Within a group, certain debts come first."""
    groups = defaultdict(list)
    for debt in sorted(debts, key=lambda debt: (debt.in_doubt, debt.recorded)):
        groups[debt.id].append(debt)
    return groups
