"""The options of the `[belfry]` section, checked."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from .declarations import read_boolean
from .near_misses import closest

PLAY_OPTIONS = ("order", "fail_on", "ignore")
TRACE_OPTIONS = ("trace_file", "keep_traces")
LEDGER_OPTIONS = (
    "ledger",
    "scope",
    "replay",
    "replay_in_doubt",
    "ask_hosts",
    "ledger_errors",
    "max_age",
    "keep_history",
)
_PATHS = ("trace_file", "baseline", "ledger")
_VARIABLE = re.compile(r"\$([A-Za-z_]\w*|\{[A-Za-z_]\w*\})", re.ASCII)
# A URL's host or database.
_URL_VARIABLE = re.compile(rf"(?<=[@/]){_VARIABLE.pattern}(?!.*@)", re.ASCII)
_MAY_HOLD_PASSWORD = re.compile(r"\bpostgres(ql)?:|:[^/]*@|\bpassword\s*=", re.IGNORECASE)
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
    replay_in_doubt: bool = False
    ask_hosts: bool = True
    ledger_errors: str = "stop"
    max_age: float = 7 * 86400
    keep_history: float = 90 * 86400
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


class _UnsetError(Exception):
    """Holds the name of an environment variable."""


def read_word(value: object) -> str:
    return str(value).strip().lower()


def _choice(*choices: str) -> Callable[[object], str]:
    def read(value: object) -> str:
        if read_word(value) not in choices:
            raise ValueError(", ".join(f"`{choice}`" for choice in choices[:-1]) + f" or `{choices[-1]}`")
        return read_word(value)

    return read


def _count(value: object) -> int:
    if not re.fullmatch(r"[0-9]+", read_word(value)) or int(str(value)) < 1:
        raise ValueError("a whole number from 1")
    return int(str(value))


def read_duration(value: object) -> float:
    match = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?)\s*([smhdw]?)", read_word(value))
    if not match:
        raise ValueError("a number with a unit of s, m, h, d or w, such as `7d`")
    return float(match.group(1)) * _SECONDS[match.group(2) or "s"]


def read_words(value: object) -> tuple[str, ...]:
    parts = value if isinstance(value, (list, tuple)) else [value or ""]
    return tuple(word for part in parts for word in re.findall(r"[^\s,\[\]'\"]+", str(part)))


def _expand(variable: re.Match[str]) -> str:
    name = variable.group(1).strip("{}")
    if name not in os.environ:
        raise _UnsetError(name)
    return os.environ[name]


def _location(value: str, origin: str) -> str:
    """A path or a URL. A `$` that may be part of a password is neither expanded nor named."""
    value = value.strip()
    if "://" in value:
        address, mark, query = value.partition("?")
        return value if "@" in query else _URL_VARIABLE.sub(_expand, address) + mark + query
    if not _MAY_HOLD_PASSWORD.search(value):
        value = _VARIABLE.sub(_expand, os.path.expanduser(value))
    # As everywhere in Ansible, a path in a config file is relative to that file.
    folder = os.path.dirname(origin) if os.path.isabs(origin) else os.getcwd()
    return value if "://" in value else os.path.join(folder, value)


_READERS: dict[str, Callable[[object], Any]] = {
    "keep_traces": _count,
    "order": _choice("defined", "sorted", "notified"),
    "fail_on": _choice("error", "warning", "never"),
    "ignore": lambda value: tuple(map(read_word, read_words(value))),
    "replay": _choice("notifier", "all", "never"),
    "replay_in_doubt": read_boolean,
    "ask_hosts": read_boolean,
    "ledger_errors": _choice("stop", "warn"),
    "max_age": read_duration,
    "keep_history": read_duration,
}


def unknown_key(key: str, known: Collection[str], file: str) -> str:
    close = closest(key.removeprefix("ansible_").removeprefix("belfry_"), known)
    hint = f"did you mean `{close}`?" if close else "the options are " + ", ".join(sorted(known))
    return f"`{key}` under [belfry] in {file} is not an option; {hint}"


def read_options(given: Mapping[str, tuple[object, str]], home: str) -> Options:
    """`given` maps an option to its value and its origin: a variable's name or the path of a config file."""
    return _apply(Options(home), given)


def _apply(options: Options, given: Mapping[str, tuple[object, str]]) -> Options:
    values: dict[str, Any] = {}
    problems = []
    for name, (value, origin) in given.items():
        try:
            values[name] = _location(str(value), origin) if name in _PATHS else _READERS.get(name, str)(value)
        except _UnsetError as unset:
            problems.append((name, f"`{name}` in {origin} uses the environment variable `${unset}`, which is not set"))
        except ValueError as expected:
            problems.append((name, f"`{name}` is `{value}` in {origin}, but it takes {expected}"))
    return replace(options, **values, problems=tuple(problems))
