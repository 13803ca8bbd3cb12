"""The options of the `[belfry]` section, checked."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from .declarations import read_boolean

PLAY_OPTIONS = ("order", "fail_on", "ignore")
TRACE_OPTIONS = ("trace_file", "keep_traces")
LEDGER_OPTIONS = ("ledger", "scope", "replay", "replay_in_doubt", "ledger_errors", "max_age")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


@dataclass(frozen=True)
class Options:
    home: str = ""
    trace_file: str | None = None
    keep_traces: int = 50
    order: str = "defined"
    fail_on: str = "error"
    ignore: tuple[str, ...] = ()
    baseline: str | None = None
    ledger: str | None = None
    scope: str | None = None
    replay: str = "notifier"
    replay_in_doubt: bool = True
    ledger_errors: str = "stop"
    max_age: float = 7 * 86400
    # An option with a wrong value keeps its default, and says why here.
    problems: tuple[tuple[str, str], ...] = ()

    @property
    def trace_folder(self) -> str:
        return os.path.join(self.home, "traces")

    def problems_with(self, *names: str) -> list[str]:
        return [message for name, message in self.problems if name in names]

    def for_play(self, variables: Mapping[str, object]) -> Options:
        """These options under a play's `belfry_*` variables. The problems are those of the variables alone."""
        given = {name: (value, f"the variable belfry_{name}") for name, value in variables.items()}
        return _apply(replace(self, problems=()), given)


def _choice(*choices: str) -> Callable[[object], str]:
    def read(value: object) -> str:
        if value not in choices:
            raise ValueError(", ".join(f"`{choice}`" for choice in choices[:-1]) + f" or `{choices[-1]}`")
        return str(value)

    return read


def _count(value: object) -> int:
    if not re.fullmatch(r"[0-9]+", str(value)) or int(str(value)) < 1:
        raise ValueError("a whole number from 1")
    return int(str(value))


def _duration(value: object) -> float:
    match = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?)\s*([smhdw]?)", str(value))
    if not match:
        raise ValueError("a number with a unit of s, m, h, d or w, such as `7d`")
    return float(match.group(1)) * _SECONDS[match.group(2) or "s"]


def read_words(value: object) -> tuple[str, ...]:
    parts = value if isinstance(value, (list, tuple)) else [value or ""]
    return tuple(word for part in parts for word in re.findall(r"[^\s,\[\]'\"]+", str(part)))


_READERS: dict[str, Callable[[object], Any]] = {
    "keep_traces": _count,
    "order": _choice("defined", "sorted", "notified"),
    "fail_on": _choice("error", "warning", "never"),
    "ignore": read_words,
    "replay": _choice("notifier", "all", "never"),
    "replay_in_doubt": read_boolean,
    "ledger_errors": _choice("stop", "warn"),
    "max_age": _duration,
}


def read_options(given: Mapping[str, tuple[object, str]], home: str) -> Options:
    """`given` maps an option to its value and its origin: a variable's name or the path of a config file."""
    return _apply(Options(home), given)


def _apply(options: Options, given: Mapping[str, tuple[object, str]]) -> Options:
    values: dict[str, Any] = {}
    problems = []
    for name, (value, origin) in given.items():
        try:
            values[name] = _READERS.get(name, str)(value)
        except ValueError as expected:
            problems.append((name, f"`{name}` is `{value}` in {origin}, but it takes {expected}"))
        if name in ("trace_file", "baseline", "ledger") and "://" not in str(value):
            # As everywhere in Ansible, a path in a config file is relative to that file.
            folder = os.path.dirname(origin) if os.path.isabs(origin) else os.getcwd()
            values[name] = os.path.join(folder, os.path.expandvars(os.path.expanduser(str(value))))
    return replace(options, **values, problems=tuple(problems))
