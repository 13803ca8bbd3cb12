"""Reads the `belfry_*` variables of one task or handler."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from .near_misses import closest, resembles
from .templates import holds_template, is_template
from .verb_variables import VERB_VARIABLES

Kind = Literal["task", "handler", "flush", "meta", "include", "step"]

# The seconds for which a restarted unit is watched, unless `belfry_verify` says otherwise.
USUAL_WATCH = 2.0
# A task's worker renders these, so they may hold any template.
_RENDERED_LATER = ("belfry_payload", "belfry_notify", "belfry_verify")
_TIMINGS = {"delayed": "delayed", "immediately": "immediately", "immediate": "immediately", "before": "before"}
_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
# These variables set an option or a hold, or give a verb its arguments.
_OPTIONS = """
    trace_file keep_traces order fail_on baseline ledger scope replay_in_doubt ledger_errors max_age keep_history
    ask_hosts
"""
_NOT_DECLARATIONS = VERB_VARIABLES | {"belfry_hold", *(f"belfry_{name}" for name in _OPTIONS.split())}
_KIND_NAMES = {
    "task": "a task",
    "handler": "a handler",
    "flush": "`meta: flush_handlers`",
    "meta": "a `meta` task",
    "include": "an include",
    "step": "a step of an included handler",
}


class Problem(NamedTuple):
    variable: str
    message: str
    help: str
    certain: bool = True


class Address(NamedTuple):
    """One entry of `belfry_notify`. Before its task runs, it may still hold templates."""

    handler: str
    hosts: str

    @property
    def is_rendered(self) -> bool:
        return not holds_template(self)


@dataclass(frozen=True)
class Declarations:
    after: tuple[str, ...] = ()
    before: tuple[str, ...] = ()
    absorbs: tuple[str, ...] = ()
    guards: tuple[str, ...] = ()
    only: tuple[str, ...] | None = None
    # `never`, `always`, or `unclear` for anything else on or around the handler.
    replay: str | None = None
    sequence: str | None = None
    rollout: str | None = None
    # The sizes of the batches, each a number or a percentage. The last one repeats.
    serial: tuple[str, ...] = ()
    # `belfry_serial` is a template, so `serial` is only an estimate until a flush renders it.
    has_size_template: bool = False
    # The key None holds the timing of every notification that has none of its own.
    timing: Mapping[str | None, str] = field(default_factory=dict)
    changed_items_only: bool = False
    needed: bool | None = None
    # Whether it has a `belfry_verify`. The worker renders the value, which may also come from the play.
    verify: bool = False
    # Whether it has a `belfry_payload`. The worker renders the value, once for each loop item.
    payload: bool = False
    notify: tuple[Address, ...] = ()
    cancels: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()

    def timing_of(self, *spellings: str) -> str:
        return next((self.timing[key] for key in (*spellings, None) if key in self.timing), "delayed")

    def times(self, timing: str) -> bool:
        return timing in self.timing.values()

    @property
    def rolling_problems(self) -> list[Problem]:
        """The problems that would make a handler run on all hosts at once, where batches were meant."""
        names = ["belfry_serial", *(["belfry_sequence", "belfry_rollout"] if self.serial else [])]
        return [each for each in self.problems if resembles(each.variable, names)]

    @property
    def needs_strategy(self) -> bool:
        timed = self.times("immediately") or self.times("before")
        return timed or self.changed_items_only or self.only is not None or bool(self.absorbs)


NO_DECLARATIONS = Declarations()


def _targets(value: object) -> tuple[str, ...]:
    names = [value] if isinstance(value, str) else value
    if not isinstance(names, (list, tuple)) or not all(isinstance(name, str) and name.strip() for name in names):
        raise ValueError("a name or a list of names")
    return tuple(names)


def _rule_ids(value: object) -> tuple[str, ...]:
    return tuple(rule.strip() for text in _targets(value) for rule in text.split(",") if rule.strip())


def _replay(value: object) -> str:
    if (word := str(value).strip().lower()) not in ("never", "always"):
        raise ValueError("`never` or `always`")
    return word


def _name(value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError("a name")
    return value.strip()


def _sizes(value: object) -> tuple[str, ...]:
    if str(value).lower() == "false":
        return ()
    sizes = tuple(str(each).strip() for each in (value if isinstance(value, (list, tuple)) else [value]))
    if not sizes or not all(re.fullmatch(r"[1-9][0-9]*|([1-9][0-9]?|100)%", size) for size in sizes):
        raise ValueError("a whole number from 1, a percentage from 1% to 100%, a list of those, or `false`")
    return sizes


def read_addresses(value: object) -> tuple[Address, ...]:
    expected, found = ValueError("`{handler: NAME, hosts: PATTERN}`, or a list of them"), []
    for entry in value if isinstance(value, (list, tuple)) else [value]:
        if is_template(entry):
            found.append(Address(str(entry), str(entry)))
            continue
        if not isinstance(entry, Mapping) or set(entry) != {"handler", "hosts"}:
            raise expected
        try:
            pattern = ",".join(_targets(entry["hosts"])).strip()
            found += [Address(name, pattern) for name in _targets(entry["handler"]) if pattern]
        except ValueError:
            raise expected from None
    return tuple(found)


def _timing(value: object) -> dict[str | None, str]:
    entries = value.items() if isinstance(value, Mapping) else [(None, value)]
    if not all(isinstance(timing, str) and timing in _TIMINGS for _name, timing in entries):
        raise ValueError("`delayed`, `immediately` or `before`, or a mapping from notifications to those")
    return {None if name is None else str(name): _TIMINGS[str(timing)] for name, timing in entries}


def read_boolean(value: object) -> bool:
    try:
        return _BOOLEANS[str(value).strip().lower()]
    except KeyError:
        raise ValueError("`true` or `false`") from None


def read_watch(value: object) -> float | None:
    """The seconds of a `belfry_verify`, or None for `false`."""
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", str(value).strip()):
        return float(str(value))
    try:
        return USUAL_WATCH if read_boolean(value) else None
    except ValueError:
        raise ValueError("a number of seconds, or `false`") from None


def _verify(value: object) -> bool:
    if not holds_template(value):
        read_watch(value)
    return True


_READERS: dict[str, tuple[Callable[[object], object], Kind | None]] = {
    "belfry_after": (_targets, "handler"),
    "belfry_before": (_targets, "handler"),
    "belfry_absorbs": (_targets, "handler"),
    "belfry_guards": (_targets, "handler"),
    "belfry_replay": (_replay, "handler"),
    "belfry_sequence": (_name, "handler"),
    "belfry_rollout": (_name, "handler"),
    "belfry_serial": (_sizes, "handler"),
    "belfry_verify": (_verify, "handler"),
    "belfry_timing": (_timing, "task"),
    "belfry_changed_items_only": (read_boolean, "task"),
    "belfry_payload": (lambda _value: True, "task"),
    "belfry_notify": (read_addresses, "task"),
    "belfry_cancels": (_targets, "task"),
    "belfry_needed": (read_boolean, None),
    "belfry_only": (_targets, "flush"),
    "belfry_ignore": (_rule_ids, None),
}


# On a block of handlers, these apply to each handler inside.
OF_A_BLOCK = ("belfry_serial", "belfry_sequence")


def is_declaration(variable: str) -> bool:
    """True for a declaration, and for what can only be a misspelling of one."""
    if variable.startswith("belfry_"):
        return variable not in _NOT_DECLARATIONS and not variable.startswith("belfry_service")
    return variable[:3].lower() in ("bel", "ble") and resembles(variable, _READERS)


def is_known(variable: str) -> bool:
    return variable in _READERS


def read_declarations(variables: Mapping[str, object], kind: Kind) -> Declarations:
    """A declaration that is wrong or misplaced is left out, and listed in `problems`."""
    values: dict[str, Any] = {}
    problems = []
    for variable, value in variables.items():
        problem = _misplaced(variable, kind)
        if not problem and variable not in _RENDERED_LATER and holds_template(value):
            advice = "write a literal, or use play, role or extra variables"
            problem = Problem(variable, f"`{variable}` cannot be rendered without a host or a lookup", advice, False)
        if problem:
            problems.append(problem)
            continue
        try:
            values[variable.removeprefix("belfry_")] = _READERS[variable][0](value)
        except ValueError as expected:
            shown = f", `{value}`" if isinstance(value, (str, int)) and len(str(value)) < 40 else ""
            problems.append(Problem(variable, f"`{variable}` has a wrong value{shown}", f"it takes {expected}"))
    if any(resembles(problem.variable, ["belfry_replay"]) for problem in problems):
        values["replay"] = "unclear"
    return Declarations(**values, problems=tuple(problems)) if variables else NO_DECLARATIONS


def _misplaced(variable: str, kind: Kind) -> Problem | None:
    if variable not in _READERS:
        close = closest(variable.lower(), _READERS, 0.75)
        advice = f"did you mean `{close}`?" if close else "the declarations are " + ", ".join(_READERS)
        return Problem(variable, f"`{variable}` is not a declaration", advice)
    home = _READERS[variable][1]
    if home in (None, kind) or (variable in _RENDERED_LATER and kind in ("handler", "step")):
        return None
    message = f"`{variable}` does nothing on {_KIND_NAMES[kind]}"
    return Problem(variable, message, f"write it on {_KIND_NAMES[str(home)]}")
