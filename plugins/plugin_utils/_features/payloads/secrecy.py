"""Tells whether a payload is made from a secret, by following its templates through the variables as written."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ..._model.inputs import ENVIRONMENT, IS_DEFINED, Path
from ..._model.nested import written_out
from ..._model.templates import is_template
from ..._templates.scanner import reads_in
from ..._templates.secrets import is_secret, may_give_a_secret

_ONE_VARIABLE = re.compile(r"\{\{\s*[\w.]+\s*\}\}")
_LONGEST_PATH = 12
_MAY_HOLD_ANYTHING = ("vars", "ansible_failed_task", "ansible_failed_result")
# Matches a name in lower case with `_` between its words. `password_file` holds no password.
_SECRET_WORDS = re.compile(
    r"(pass_?(word|wd|phrase|code)|secret_key)(?!.*(file|path|dir|name)s?$)"
    r"|((?<!by)(?<!com)pass|pw|psk|secret|token)(_value|_string)?$"
)


@dataclass(eq=False)
class Scope:
    """What one task sees."""

    variables: Mapping[str, object]
    # For each loop variable, the loops that it comes from.
    loops: dict[str, list[Source]] = field(default_factory=dict)
    # For a task that has already run: the values that a variable may have had then, and that tasks have replaced.
    replaced_values: Callable[[str], list[object]] = lambda _name: []


class Source(NamedTuple):
    """What a loop item, a fact or a registered result was rendered from."""

    written: object
    scope: Scope
    is_secret: bool = False


class Run(NamedTuple):
    """What the search needs to ask of the run."""

    is_vaulted: Callable[[object], bool]
    # For a variable that tasks have set or registered on a host.
    sources_of: Callable[[str, object], list[Source]]
    # The variables of one host or, for None, of each.
    host_variables: Callable[[str | None], Iterable[Mapping[str, object]]]


def _looks_secret(name: str) -> bool:
    """Also in forms such as `clientSecret`, `token2`, `bindpw` and `db_password_prod`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|\W+", "_", name).rstrip("_0123456789").lower()
    return is_secret(name) or is_secret(words) or bool(_SECRET_WORDS.search(words))


def has_secret_key(value: object) -> bool:
    return any(_looks_secret(str(key)) for path, _leaf in _leaves(value) for key in path)


def reads_a_secret(written: object, scope: Scope, run: Run) -> bool:
    search = _Search(run)
    search.follow(written, scope)
    return search.has_secret


def _leaves(value: object, below: Path = ()) -> Iterator[tuple[list[object], object]]:
    """Each scalar that a read of `below` can reach, with the keys that lead to it."""
    above: tuple[object, ...] = ()
    while below and isinstance(value, Mapping) and below[0] in value:
        value, above, below = value[below[0]], (*above, below[0]), below[1:]
    return _walk(written_out(value), below, above)


def _walk(value: object, below: Path, above: tuple[object, ...]) -> Iterator[tuple[list[object], object]]:
    if isinstance(value, Mapping):
        is_chosen = bool(below) and below[0] in value
        for key in below[:1] if is_chosen else value:
            yield from _walk(value[key], below[1:] if is_chosen else (), (*above, key))
    elif isinstance(value, (list, tuple, set)):
        for item in value:
            yield from _walk(item, below[1:], above)
    else:
        yield list(above), value


class _Search:
    """One that `is_behind_a_value` looks at what a loop item, a fact or a result was rendered from."""

    def __init__(self, run: Run, is_behind_a_value: bool = False) -> None:
        self._run, self._is_behind_a_value = run, is_behind_a_value
        self._seen: set[tuple[Scope, Path]] = set()
        self.has_secret = False
        # The keys and values that are written out in the clear.
        self.in_the_clear: set[str] = set()

    def follow(self, written: object, scope: Scope, below: Path = ()) -> None:
        """Looks at a value as it is written, or at its part `below`, and at all that its templates read."""
        for keys, leaf in _leaves(written, below):
            self.in_the_clear |= {str(key) for key in keys if not self._run.is_vaulted(key)}
            for key in filter(is_template, keys):
                self.follow(key, scope)
            if self._is_secret(keys, leaf):
                self.has_secret = True
            elif not is_template(leaf):
                self.in_the_clear.add(str(leaf))
            else:
                reads = reads_in(leaf)
                self.has_secret |= any(map(may_give_a_secret, reads.lookups))
                rest = below if leaf is written and _ONE_VARIABLE.fullmatch(str(leaf)) else ()
                for path in reads.paths:
                    self._read((*path, *rest)[:_LONGEST_PATH], scope)

    def _is_secret(self, keys: list[object], leaf: object) -> bool:
        return any(_looks_secret(str(key)) for key in keys) or self._run.is_vaulted([*keys, leaf])

    def _read(self, path: Path, scope: Scope) -> None:
        if (scope, path) in self._seen or path[-1] == IS_DEFINED:
            return
        self._seen.add((scope, path))
        name, below = path[0], path[1:]
        host = scope.variables.get("inventory_hostname")
        for value in scope.replaced_values(name):
            self.follow(value, scope, below)
        if any(map(_looks_secret, path)) or name in _MAY_HOLD_ANYTHING:
            self.has_secret = True
        elif name == "hostvars":
            self._read_of_hosts(below, scope)
        elif name == "ansible_facts" and below and self._run.sources_of(below[0], host):
            self._read(below, scope)
        elif sources := scope.loops.get(name) or self._run.sources_of(name, host):
            self._read_rendered(scope.variables.get(name), below, sources)
            # The task that would set it may have been skipped, which leaves the variable as it was written.
            self.follow([leaf for _, leaf in _leaves(scope.variables.get(name), below) if is_template(leaf)], scope)
        elif name != ENVIRONMENT:
            self.follow(scope.variables.get(name), scope, below)

    def _read_of_hosts(self, path: Path, scope: Scope) -> None:
        if len(path) < 2 or path[1].startswith("{"):
            self.has_secret = True
            return
        host = scope.variables.get(path[0][1:-1]) if path[0].startswith("{") else path[0]
        for variables in self._run.host_variables(host if isinstance(host, str) and not is_template(host) else None):
            self._read(path[1:], Scope(variables))

    def _read_rendered(self, value: object, below: Path, sources: list[Source]) -> None:
        """A value that is written in the clear beside a secret, such as an account's name, is no secret itself."""
        behind = self if self._is_behind_a_value else _Search(self._run, is_behind_a_value=True)
        for source in sources:
            if source.is_secret:
                behind.has_secret = True
            else:
                behind.follow(source.written, source.scope)
        for keys, leaf in _leaves(value, below):
            parts = (each for each in (*keys[len(below) :], leaf) if not isinstance(each, bool))
            is_clear = behind.in_the_clear.issuperset(map(str, parts))
            self.has_secret |= self._is_secret(keys, leaf) or (behind.has_secret and not is_clear)
