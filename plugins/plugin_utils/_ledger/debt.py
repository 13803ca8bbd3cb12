"""A debt: what is owed, what is known of the lost act, and the one state that it is in."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from typing import Any, Literal, NamedTuple

from .._model.effects import Unit
from .._model.payloads import distinct
from .._model.reasons import Reason, reason
from .._model.results import Payload
from .author import Author
from .fingerprint import Fingerprint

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
        return f"{self.role} : {self.name}" if self.role else self.name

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


class Stop(NamedTuple):
    """A task that the host stopped at. Releases before 0.3 kept only its name and its module."""

    name: str
    action: str
    # The keys of the task and of its play, and where the task is written.
    key: str = ""
    play: str = ""
    file: str = ""
    line: int = 0
    # For a task in a `rescue`: `KEY:NTH` of each task whose failure led there, with spaces. A pass of any is enough.
    rescues: str = ""
    # How often the host had come to it in the play. A looped include or a second use of a role repeats a task.
    nth: int = 1


class RanWithout(NamedTuple):
    """A handler that belongs with the owed one, and has run without it."""

    key: str
    label: str
    # It comes before the owed one, as a drain does.
    is_earlier: bool
    # It comes later, and is known to be safe to run once more behind the owed one.
    runs_again: bool = False


# `independent` may run when the rest of its loss stays. So may a `prerequisite`, which is a config test, an
# `assert` or a daemon-reload, but later handlers need it first. `dependent` is every other handler.
Role = Literal["independent", "prerequisite", "dependent"]


class Profile(NamedTuple):
    """What the decision needs to know of a handler. It is stored, so that `owed` can decide without the playbook."""

    role: Role = "dependent"
    # Its position in a flush.
    rank: int = 0
    # It has `belfry_replay: always`.
    is_vouched_for: bool = False
    # The code of the reason why no ordinary run replays it.
    barred: str = ""

    @property
    def goes_alone(self) -> bool:
        return self.role != "dependent" or self.is_vouched_for


@dataclass(frozen=True, eq=False)
class Evidence:
    """What is known of the lost act and of its circumstances."""

    # Of the handler or, if the terms are unresolved, of the notify. A debt of schema 1 has none.
    fingerprint: Fingerprint | None = None
    # For unresolved terms: by their keys, the handlers that the notify may turn out to name.
    candidates: Mapping[str, Fingerprint] = field(default_factory=dict)
    # Releases before 0.3 kept none.
    profile: Profile | None = None
    # The tasks that the host stopped at, and that have not passed since.
    failed_at: tuple[Stop, ...] = ()
    # The task that its run is at on this host. One debt carries it for all those of the run, to save writes.
    position: Stop | None = None
    ran_without: tuple[RanWithout, ...] = ()
    # Its handler has been tried, so some of its steps may have done their work.
    has_begun: bool = False
    # Its handler began and never reported, and may not be safe to repeat.
    handler_cut_off: bool = False
    # A rollout had begun its sequence on the host.
    half_done: bool = False
    # The keys of the members of its sequence that had begun.
    ran_with: tuple[str, ...] = ()
    # As JSON, and why there were more than these.
    payloads: tuple[str, ...] = ()
    gap: Literal["", "no_log", "cut_off", "suspected"] = ""
    # For a task that was cut off, of the variables that its payloads come from or, with none, its path.
    sources: Fingerprint | None = None
    # The hosts whose `belfry_notify` it comes from. It named the handler outright, so no fingerprint must match.
    asked_by: tuple[str, ...] = ()
    # For a request that was owed to `UNSEEN_HOSTS`: their pattern, and those that have had a debt of their own since.
    pattern: str = ""
    passed_to: tuple[str, ...] = ()
    # The files that its task changed on the host, as rendered. Empty if any of its changes has no known path.
    paths: tuple[str, ...] = ()
    # The systemd units that its handler acts on, as rendered, where a run has seen them. `context` is "user" or empty.
    units: tuple[Unit, ...] = ()
    # Releases before 0.3 kept none.
    author: Author | None = None
    # For an imported debt, the salt that its digests were made with.
    salt: str = ""
    # For a task that was cut off: when its run began, to compare with its file's time.
    run_began: float = 0

    @property
    def is_mid_sequence(self) -> bool:
        """Its sequence has begun on the host, and must be finished."""
        return self.half_done or bool(self.ran_with)

    def carrying(self, payloads: Iterable[Payload]) -> "Evidence":
        if not (given := distinct(payloads)):
            return self
        gap = "no_log" if any(each.is_secret for each in given) else self.gap
        return replace(self, payloads=tuple(each.text for each in given if not each.is_secret), gap=gap)

    @cached_property
    def text(self) -> str:
        data = {
            "fingerprint": self.fingerprint and self.fingerprint.as_data(),
            "candidates": {key: each.as_data(self.fingerprint) for key, each in self.candidates.items()},
            "profile": self.profile,
            "failed_at": self.failed_at,
            "position": self.position,
            "ran_without": self.ran_without,
            "has_begun": self.has_begun,
            "handler_cut_off": self.handler_cut_off,
            "half_done": self.half_done,
            "ran_with": self.ran_with,
            "payloads": self.payloads,
            "gap": self.gap,
            "sources": self.sources and self.sources.as_data(),
            "asked_by": self.asked_by,
            "pattern": self.pattern,
            "passed_to": self.passed_to,
            "paths": self.paths,
            "units": self.units,
            "author": self.author,
            "salt": self.salt,
            "run_began": self.run_began,
        }
        return json.dumps({key: value for key, value in data.items() if value})

    @classmethod
    def parse(cls, text: str) -> "Evidence":
        data = json.loads(text or "{}")
        return cls(
            Fingerprint.from_data(data["fingerprint"]) if "fingerprint" in data else None,
            {
                key: Fingerprint.from_data(each, data.get("fingerprint"))
                for key, each in data.get("candidates", {}).items()
            },
            Profile(*data["profile"]) if "profile" in data else None,
            tuple(Stop(*each) for each in data.get("failed_at", ())),
            Stop(*data["position"]) if "position" in data else None,
            tuple(RanWithout(*each) for each in data.get("ran_without", ())),
            data.get("has_begun", False),
            data.get("handler_cut_off", False),
            data.get("half_done", False),
            tuple(data.get("ran_with", ())),
            tuple(data.get("payloads", ())),
            data.get("gap", ""),
            Fingerprint.from_data(data["sources"]) if "sources" in data else None,
            tuple(data.get("asked_by", ())),
            data.get("pattern", ""),
            tuple(data.get("passed_to", ())),
            tuple(data.get("paths", ())),
            tuple(Unit(*each) for each in data.get("units", ())),
            Author.parse(data["author"]) if "author" in data else None,
            data.get("salt", ""),
            data.get("run_began", 0),
        )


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
        return self.process, self.terms.play, self.reason == HELD_AT_A_FLUSH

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
