"""Takes fingerprints. It follows variables as they are written and renders nothing, so it runs no lookup."""

import hmac
import json
import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from .._ledger.fingerprint import CHANGED, UNCHANGED, UNSET, Fingerprint, Side
from .._model.errors import BelfryError
from .._model.inputs import (
    ENVIRONMENT,
    IS_DEFINED,
    Path,
    Reads,
    is_secret,
    may_name_a_secret,
    paths_behind,
    reads_in,
    without_secrets,
)
from .._model.play import RunningPlay
from .._model.records import Handler, Step
from .relations import Relations, relations_in

# These say how or from where a run was started, or are part of the debt already.
_BESIDE_THE_POINT = frozenset(
    (
        *("omit", "role_path", "role_uuid", "inventory_dir", "inventory_file", "inventory_hostname"),
        *("inventory_hostname_short", "ansible_check_mode", "ansible_diff_mode", "ansible_verbosity", "ansible_forks"),
        *("ansible_config_file", "ansible_search_path", "ansible_playbook_python", "ansible_version"),
        *("belfry_payloads", "belfry_batch"),
    )
)
_ABSENT = object()
Variables = Mapping[str, Any]


class _Survey:
    """Gathers one side of a fingerprint."""

    def __init__(
        self, fingerprinter: "Fingerprinter", host: str, changed: Collection[str], seen_elsewhere: Collection[str]
    ):
        self._fingerprinter, self._host, self._changed, self._supplied = fingerprinter, host, changed, seen_elsewhere
        self._values: dict[str, set[str]] = {}
        self._lookups: set[str] = set()
        self.unknown = self.project = ""

    @property
    def side(self) -> Side:
        # Two handlers of one act may see two values under one name.
        values = {
            name: " ".join(sorted(found)) if len(found) == 1 else self._fingerprinter.digest(name, sorted(found))
            for name, found in self._values.items()
        }
        return Side(values, tuple(sorted(self._lookups)), self.unknown)

    def follow(self, reads: Reads, variables: Callable[[], Variables], step: Step, skip: Collection[str]) -> None:
        waiting, seen = [(path, self._host, True) for path in reads.paths], set()
        self._lookups |= reads.lookups
        while waiting:
            path, host, is_own = entry = waiting.pop()
            if entry in seen or path[0] in _BESIDE_THE_POINT or path[0] in skip:
                continue
            if secrets := [key for key in path if is_secret(key)]:
                if may_name_a_secret(secrets[-1]) and path[-1] not in skip:
                    self.unknown = f"nothing is kept of `{secrets[-1]}`, which may be a secret"
                continue
            seen.add(entry)
            scope = variables() if is_own else self._fingerprinter.play.variables(None, host)
            if path[0] == ENVIRONMENT:
                if path[1] not in skip:
                    self._read((), path, {ENVIRONMENT: os.environ, "playbook_dir": scope.get("playbook_dir")}, step)
            elif path[0] == "hostvars":
                waiting += self._through_hostvars(path, host, scope)
            elif path[0] == "vars":
                self.unknown = "it reads a variable whose name it computes"
            else:
                prefix = () if host == self._host else ("hostvars", host.replace(".", "_"))
                behind = self._read(prefix, path, scope, step)
                self._lookups |= behind.lookups
                waiting += [(each, host, is_own) for each in behind.paths]

    def _through_hostvars(self, path: Path, host: str, scope: Variables) -> list[tuple[Path, str, bool]]:
        key = path[1] if len(path) > 2 and path[2][0] != "{" else "{}"
        other = host if key == "{inventory_hostname}" else scope.get(key[1:-1]) if key[0] == "{" else key
        if isinstance(other, str) and "{" not in other:
            return [(path[2:], str(other), False)]
        if len(path) > 2 and path[2] in self._supplied:
            # A flag that a handler sets on each notified host. This host's is the one that is owed.
            return [(path[2:], host, False)]
        self.unknown = "it reads the variables of hosts that it picks as it runs, which `belfry_notify` can replace"
        return []

    def _read(self, prefix: Path, path: Path, scope: Variables, step: Step) -> Reads:
        value, taken = scope.get(path[0], _ABSENT), 1
        while taken < len(path) and path[taken][0] != "{":
            if isinstance(value, Mapping) and path[taken] != IS_DEFINED:
                # A key may be a number.
                value = value.get(path[taken], next((value[k] for k in value if str(k) == path[taken]), _ABSENT))
            elif value is not _ABSENT:
                break
            taken += 1
        name = ".".join((*prefix, *path[:taken]))
        if path[1:] == ("changed",) and (value is _ABSENT or isinstance(value, bool)):
            self._note(name, CHANGED if value is True or (not prefix and path[0] in self._changed) else UNCHANGED)
        elif value is _ABSENT:
            self._note(name, UNSET)
        elif path[taken:] == (IS_DEFINED,) and not isinstance(value, str):
            self._note(f"{name}.{IS_DEFINED}", "set")
        else:
            hidden = step.inputs.hidden if isinstance(step, Handler) else frozenset()
            value = without_secrets(self._fingerprinter.plain(value), hidden)
            self.note_value(name, value, scope, step)
            return reads_in(value)
        return Reads()

    def note_value(self, name: str, value: object, scope: Variables, step: Step) -> None:
        if step.no_log:
            self.unknown = self.unknown or f"`{step.label}` is `no_log`, so nothing is kept of its variables"
            return
        written, folder = json.dumps(value, sort_keys=True), str(scope.get("playbook_dir", "/"))
        moved = re.sub(re.escape(json.dumps(folder)[1:-1]) + r"(?![\w.-])", "\0", written) if folder != "/" else written
        self.project = folder if moved != written else self.project
        self._note(name, " ".join(self._fingerprinter.digest(name, each) for each in dict.fromkeys((moved, written))))

    def _note(self, name: str, mark: str) -> None:
        self._values.setdefault(name, set()).add(mark)


class Fingerprinter:
    """For one batch of a play. `plain` turns one of core's values into built-in types."""

    def __init__(self, play: RunningPlay, salt: str, plain: Callable[[object], object]) -> None:
        self.play, self.plain, self._salt = play, plain, salt.encode()
        self._constant: dict[tuple[Handler, Relations], Fingerprint] = {}
        self.home_of = cache(lambda handler: os.path.realpath(handler.place.file))

    def digest(self, *parts: object) -> str:
        return hmac.new(self._salt, json.dumps(parts).encode(), "sha256").hexdigest()[:8]

    def code_of(self, handler: Handler) -> str:
        if any(part.no_log for part in handler.parts):
            return ""
        return self.digest([part.inputs.code for part in handler.parts])

    def fingerprint(self, handler: Handler, host: str, changed: Collection[str] = ()) -> Fingerprint:
        """Of the handler and all that is part of its act. The results in `changed` count as changed."""
        relations = relations_in(self.play.table)
        if (handler, relations) in self._constant:
            return self._constant[handler, relations]
        members = relations.act_of(handler)
        supplied = {name for member in members for part in member.parts for name in part.sets}
        acting, deciding = (_Survey(self, host, changed, supplied) for _ in range(2))
        try:
            for member in members:
                self._survey(member, host, relations.set_ahead_of(member, handler), acting, deciding)
        except BelfryError as error:
            acting.unknown = str(error)
        about = self.home_of(handler), self.code_of(handler), acting.project or deciding.project
        taken = Fingerprint(acting.side, deciding.side, *about)
        inputs = [part.inputs for member in members for part in member.parts]
        if not any(each.acting.paths or each.deciding.paths for each in inputs):
            self._constant[handler, relations] = taken
        return taken

    def _survey(self, handler: Handler, host: str, set_ahead: set[str], acting: _Survey, deciding: _Survey) -> None:
        variables = cache(lambda: self.play.variables(handler, host))
        if handler.opaque:
            acting.unknown = f"what `{handler.label}` includes cannot be read ahead"
        for part in handler.parts:
            # `no_log` on an include covers its steps.
            owner = replace(part, no_log=True) if handler.no_log else part
            skip = set_ahead | part.inputs.hidden
            acting.unknown = acting.unknown or part.inputs.unknown
            acting.follow(part.inputs.acting, variables, owner, skip)
            deciding.follow(part.inputs.deciding, variables, owner, skip)
            for keyword, value in part.inputs.inherited:
                acting.note_value(keyword, value, {}, owner)
            set_ahead = set_ahead | part.sets

    def of_notify(self, step: Step, template: object, host: str) -> Fingerprint:
        """Of the variables that choose whom a task notifies, or with what."""
        survey = _Survey(self, host, (), ())
        try:
            survey.follow(reads_in(template), cache(lambda: self.play.variables(step, host)), step, ())
        except BelfryError as error:
            survey.unknown = str(error)
        return Fingerprint(survey.side, project=survey.project)

    def paths_behind(self, paths: Iterable[Path], step: Step, host: str) -> set[Path]:
        try:
            return paths_behind(paths, self.play.variables(step, host))
        except BelfryError:
            return set(paths)

    def names_behind(self, names: Iterable[str], step: Step, host: str) -> set[str]:
        return Reads(frozenset(self.paths_behind([(name,) for name in names], step, host))).names
