"""A debt: what is owed, to which host, and the one state that it is in."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import Any, Literal, NamedTuple

from .._model.reasons import Reason, reason
from .._model.text import with_role
from .evidence import Evidence

HELD_AT_A_FLUSH = reason("held")
# In the place of a host, for a `belfry_notify` whose hosts its run could not tell.
UNSEEN_HOSTS = "(other-hosts)"


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:20]


def key_of_an_ask(target: str) -> str:
    return digest("belfry_notify", target)


class State(str, Enum):
    # The run that recorded it has yet to run the handler. If that run has died, it is as good as owed.
    PENDING = "pending"
    OWED = "owed"
    # The replay of another debt has failed a run, so this one is tried without failing the next, where it can be.
    SUSPECT = "suspect"
    # Its own replay has failed a run. It is tried only where a failure blocks nothing.
    FAILING = "failing"
    # It has run and must not repeat, so it is only reported.
    PARKED = "parked"
    # A hold has kept it back. It never expires, and only `deliver` replays it.
    HELD = "held"
    # It has run, and its unit was then found dead. Another restart would not help, so only `deliver` replays it.
    DIED = "died"


Transition = Literal["lost", "another replay failed", "replay failed", "must not repeat", "held", "hold lifted"]

_UNTRIED = (State.PENDING, State.OWED)
# For each transition, the states that it leads out of, and where to. A debt leaves the ledger from any state.
_TRANSITIONS: dict[Transition, tuple[tuple[State, ...], State]] = {
    "lost": ((State.PENDING,), State.OWED),
    "another replay failed": (_UNTRIED, State.SUSPECT),
    "replay failed": ((*_UNTRIED, State.SUSPECT), State.FAILING),
    "must not repeat": (tuple(State), State.PARKED),
    "held": ((*_UNTRIED, State.SUSPECT, State.FAILING), State.HELD),
    "hold lifted": ((State.HELD,), State.PENDING),
}


def next_state(state: State, transition: Transition) -> State:
    sources, target = _TRANSITIONS[transition]
    return target if state in sources else state


class Identity(NamedTuple):
    """A role's steps are known by their role, and a play's own by their file. The line is only for people."""

    key: str
    # Only in a debt of schema 1: a digest of the role's parameters.
    instance: str
    home: str
    name: str
    role: str | None
    file: str
    line: int

    @property
    def label(self) -> str:
        return with_role(self.role, self.name)

    def same_step(self, other: "Identity", portable: bool) -> bool:
        """With `portable`, the project may be checked out in another folder than before."""
        return self.key == other.key and (self.home == other.home or (portable and self.file == other.file))


@dataclass(frozen=True)
class DebtKey:
    """What is owed and for which task. Many hosts share one."""

    handler: Identity
    task: Identity
    notification: str
    play: str
    playbook: str
    # The notify is a template that was never rendered, or a name that nothing answered. `handler` only stands for it.
    unresolved: bool = False
    # If a secret was masked in `notification`: `key_of_an_ask` of it as it was. Match with `Names.notified_name`.
    notification_key: str = ""
    # The label of the relay that set the handler off. The operator knows the debt by that name.
    relay: str = field(default="", compare=False)

    @property
    def label(self) -> str:
        return self.relay or self.handler.label

    @cached_property
    def text(self) -> str:
        about = {"notification": self.notification, "play": self.play, "playbook": self.playbook}
        steps = {"handler": self.handler._asdict(), "task": self.task._asdict()}
        about |= {"notification_key": self.notification_key} if self.notification_key else {}
        about |= {"relay": self.relay} if self.relay else {}
        return json.dumps({**steps, **about, "unresolved": self.unresolved})

    @classmethod
    def parse(cls, text: str) -> "DebtKey":
        """A later release may add keys."""
        data: dict[str, Any] = {key: value for key, value in json.loads(text).items() if key in cls.__annotations__}
        data |= {step: Identity(*(data[step][key] for key in Identity._fields)) for step in ("handler", "task")}
        return cls(**data)


@dataclass(eq=False, slots=True)
class Debt:
    """One row. Only the cache changes it. A run removes only rows that it has seen, so it cannot settle a later one."""

    row: int
    scope: str
    host: str
    terms: DebtKey
    recorded: float
    process: str
    # Its task started and never reported, so there may have been no change.
    in_doubt: bool = False
    # How it was lost, or how its last replay ended.
    reason: Reason | None = None
    # The key of the failed handler that this one was queued behind.
    queued_behind: str = ""
    state: State = State.PENDING
    evidence: Evidence = Evidence()
    # The run that has taken it on for a replay.
    claim: str = ""
    # Not stored: another run that is still going has recorded it or claimed it.
    is_in_use: bool = False
    # Its id, and then those that it has had before. Releases before 0.3 stored none.
    stored_ids: tuple[str, ...] = ()
    # It has no row: it stands for a handler that `deliver --run` asks for, so that this goes the way of any replay.
    is_on_demand: bool = False

    @property
    def is_uncertain(self) -> bool:
        return self.in_doubt or self.evidence.handler_cut_off

    @property
    def loss(self) -> tuple[str, str, bool]:
        """Equal for the debts of a host that were lost together. What a hold kept back at a flush is a loss apart."""
        return self.process, self.terms.play, self.reason == HELD_AT_A_FLUSH or self.evidence.was_held_at_a_flush

    @property
    def is_legacy(self) -> bool:
        return self.evidence.fingerprint is None

    @property
    def id(self) -> str:
        """What the user sees. Releases before 0.3 showed the `act`."""
        return self.stored_ids[0] if self.stored_ids else self.act

    @property
    def act(self) -> str:
        """Equal for all the debts of one act on one host, whenever they arose."""
        handler, fingerprint = self.terms.handler, self.evidence.fingerprint
        act = fingerprint.act(bool(handler.role)) if fingerprint else []
        act += [self.evidence.pattern] if self.host == UNSEEN_HOSTS else []
        return digest(self.scope, self.host, handler.key, handler.instance, handler.home, *act)[:8]

    @property
    def ids(self) -> set[str]:
        """A debt of `belfry_notify` gets a new id once its handler is known, and still answers to the first."""
        if self.stored_ids:
            return set(self.stored_ids)
        key, lost = self.terms.notification_key or key_of_an_ask(self.terms.notification), self.evidence.fingerprint
        place, pattern = lost.place if lost else [], self.evidence.pattern
        first = [self.host, key, "", "", *place] if not pattern else [UNSEEN_HOSTS, key, "", "", *place, pattern]
        return {self.id, digest(self.scope, *first)[:8]} if self.evidence.asked_by else {self.id}

    @property
    def ids_in_order(self) -> tuple[str, ...]:
        return self.id, *sorted(self.ids - {self.id})

    def has_expired(self, max_age: float, now: float) -> bool:
        return self.state is not State.HELD and now - self.recorded > max_age

    @property
    def why(self) -> Reason:
        if self.in_doubt:
            return self.reason or reason("task_cut_off", task=self.terms.task.name)
        if self.is_in_use and not self.reason:
            return reason("run_is_going")
        return self.reason or (HELD_AT_A_FLUSH if self.state is State.HELD else reason("run_ended"))


def by_id(debts: Iterable[Debt]) -> dict[str, list[Debt]]:
    """One group for each act, with certain debts first. Runs that overlap may each have given it an id."""
    groups = defaultdict(list)
    for debt in sorted(debts, key=lambda debt: (debt.is_uncertain, debt.recorded)):
        groups[debt.act].append(debt)
    found: dict[str, list[Debt]] = {}
    for group in groups.values():
        found.setdefault(min(group, key=lambda debt: debt.recorded).id, []).extend(group)
    return found


def by_relay(debts: Iterable[Debt]) -> list[list[Debt]]:
    """What the operator sees as one debt: those of one id, or all that one relay has set off on a host."""
    groups: dict[object, list[Debt]] = defaultdict(list)
    for key, some in by_id(debts).items():
        first = some[0]
        groups[(first.scope, first.host, first.terms.relay) if first.terms.relay else key] += some
    return list(groups.values())


def with_their_relays(ids: Iterable[str], debts: Iterable[Debt]) -> set[str]:
    """The id of one of a relay's debts stands for them all."""
    given = set(ids)
    return given | {debt.id for group in by_relay(debts) if any(d.ids & given for d in group) for debt in group}
