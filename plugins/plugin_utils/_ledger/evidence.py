"""What the ledger knows of a lost act: where the host stopped, what ran, and what the handler would have done."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

from .._model.effects import Unit
from .._model.payloads import distinct
from .._model.results import Payload
from .author import Author
from .fingerprint import Fingerprint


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
    # False for a task behind the failed one that would have notified more handlers for the same change.
    was_reached: bool = True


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
    # Its handler has failed because these did not stay up, and no run has seen them up since.
    is_down: bool = False
    # Releases before 0.3 kept none.
    author: Author | None = None
    # For an imported debt, the salt that its digests were made with.
    salt: str = ""
    # For a task that was cut off: when its run began, to compare with its file's time.
    run_began: float = 0
    # The later runs that came to its task and then lost handlers of their own, which would have run with its replay.
    lost_again_in: tuple[str, ...] = ()
    # A later run has stopped its service, and none has started it since.
    is_service_stopped: bool = False
    # Its reason said so until a delivery failed and left another. It still belongs with the rest of that flush.
    was_held_at_a_flush: bool = False
    # The stored holds that have kept it back. Each has its host, which is empty for the debt's own, and its target.
    held_under: tuple[tuple[str, str], ...] = ()
    # Those of their targets that name its own handler, as a topic does.
    held_as: tuple[str, ...] = ()
    # A `belfry_hold` of the play or the inventory has kept it back. The ledger cannot tell when that ends.
    is_held_by_a_variable: bool = False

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
        data = {each.name: getattr(self, each.name) for each in fields(self)} | {
            "fingerprint": self.fingerprint and self.fingerprint.as_data(),
            "candidates": {key: each.as_data(self.fingerprint) for key, each in self.candidates.items()},
            "sources": self.sources and self.sources.as_data(),
        }
        return json.dumps({key: value for key, value in data.items() if value})

    @classmethod
    def parse(cls, text: str) -> "Evidence":
        """A later release may add keys."""
        data = json.loads(text or "{}")
        readers: dict[str, Callable[[Any], Any]] = {
            **dict.fromkeys(("fingerprint", "sources"), Fingerprint.from_data),
            "candidates": lambda some: {key: Fingerprint.from_data(some[key], data.get("fingerprint")) for key in some},
            "profile": lambda one: Profile(*one),
            "position": lambda one: Stop(*one),
            "failed_at": lambda some: tuple(Stop(*each) for each in some),
            "ran_without": lambda some: tuple(RanWithout(*each) for each in some),
            "units": lambda some: tuple(Unit(*each) for each in some),
            "author": Author.parse,
            "held_under": lambda some: tuple(map(tuple, some)),
        }
        names = (each.name for each in fields(cls) if each.name in data)
        return cls(**{name: readers[name](data[name]) if name in readers else _immutable(data[name]) for name in names})


def _immutable(value: object) -> Any:
    return tuple(value) if isinstance(value, list) else value
