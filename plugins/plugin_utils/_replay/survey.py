"""Follows variables as they are written, and notes a digest of each. It renders nothing, so it runs no lookup."""

import hmac
import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from .._ledger.fingerprint import CHANGED, SECRET, UNCHANGED, UNSET, Side
from .._model.inputs import ENVIRONMENT, IS_DEFINED, Path, Reads
from .._model.nested import written_out
from .._model.play import RunningPlay
from .._model.reasons import reason
from .._model.templates import is_template
from .._templates.secrets import is_secret, split_reads, without_secrets

# Core and this collection set these. They say how or from where a run was started, or are part of the debt already.
_BESIDE_THE_POINT = frozenset(
    (
        *("omit", "role_path", "role_uuid", "inventory_dir", "inventory_file", "inventory_hostname"),
        *("inventory_hostname_short", "ansible_check_mode", "ansible_diff_mode", "ansible_verbosity", "ansible_forks"),
        *("ansible_config_file", "ansible_search_path", "ansible_playbook_python", "ansible_version"),
        *("belfry_payloads", "belfry_batch"),
    )
)
# Release 0.2 took these keys out of a mapping before it made the digest, as it did those that look secret.
_NOT_IN_0_2 = frozenset(
    ("PATH", "LANG", "LC_ALL", "http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
)
_ABSENT = object()
Variables = Mapping[str, Any]


class Reader(NamedTuple):
    """What every survey of one play needs. `plain` turns one of core's values into built-in types."""

    play: RunningPlay
    salt: bytes
    plain: Callable[[object], Any]

    def digest(self, *parts: object) -> str:
        return hmac.new(self.salt, json.dumps(parts).encode(), "sha256").hexdigest()[:8]


class Secrecy(NamedTuple):
    """What one step makes secret, beyond the names that look so."""

    # The variables and keys that reach a password argument.
    names: frozenset[str] = frozenset()
    # The step is `no_log`.
    is_total: bool = False

    def covers(self, name: str) -> bool:
        return name in self.names or is_secret(name)


_NO_SECRECY = Secrecy()


class Survey:
    """Gathers one side of a fingerprint. Results in `changed` count as changed. The act itself sets `supplied`."""

    def __init__(self, reader: Reader, host: str, changed: Collection[str] = (), supplied: Collection[str] = ()):
        self._reader, self._host, self._changed, self._supplied = reader, host, changed, supplied
        self._marks: dict[str, set[str]] = defaultdict(set)
        self._former_marks: dict[str, set[str]] = defaultdict(set)
        self._lookups: set[str] = set()
        self._secret_lookups: set[str] = set()
        self._unknown = self._secret_unknown = self.project = ""

    @property
    def side(self) -> Side:
        former = Side(self._merged(self._former_marks), tuple(sorted(self._lookups)), self._unknown)
        lookups = tuple(sorted(self._lookups | self._secret_lookups))
        return Side(self._merged(self._marks), lookups, self._unknown or self._secret_unknown, former)

    def _merged(self, marks: Mapping[str, set[str]]) -> dict[str, str]:
        """Two handlers of one act may see two values under one name."""
        merged = {name: SECRET if SECRET in found else min(found) for name, found in marks.items()}
        several = (name for name, found in marks.items() if len(found) > 1 and SECRET not in found)
        return merged | {name: self._reader.digest(name, sorted(marks[name])) for name in several}

    def give_up(self, code: str, **fields: object) -> None:
        self._unknown = self._unknown or reason(code, **fields).text

    def follow(
        self,
        reads: Reads,
        variables: Callable[[], Variables],
        secrecy: Secrecy = _NO_SECRECY,
        skip: Collection[str] = (),
        secret_reads: Reads | None = None,
    ) -> None:
        """`secret_reads` are those of `reads` that only a secret is made from."""
        secret_reads = secret_reads or Reads()
        # Each entry is a path, the host that has the variable, and whether the step sees it without `hostvars`.
        in_the_open = [(path, self._host, True) for path in reads.paths - secret_reads.paths]
        in_secret = [(path, self._host, True) for path in secret_reads.paths]
        self._lookups |= reads.lookups - secret_reads.lookups
        self._secret_lookups |= secret_reads.lookups
        seen = set()
        # A variable that is read in the open is no secret, even if a secret is made from it too. So those come first.
        while in_the_open or in_secret:
            queue = in_the_open or in_secret
            path, host, is_own = entry = queue.pop()
            if entry in seen or path[0] in _BESIDE_THE_POINT or path[0] in skip:
                continue
            seen.add(entry)
            secret = queue is in_secret or any(map(secrecy.covers, path))
            scope = variables() if is_own else self._reader.play.variables(None, host)
            if path[0] in ("hostvars", "vars"):
                if other := self._host_of(path, host, scope):
                    queue.append((path[2:], other, False))
                elif secret:
                    self._secret_unknown = reason("computed_name").text
                else:
                    self.give_up("computed_name" if path[0] == "vars" else "computed_hosts")
                continue
            if path[0] == ENVIRONMENT:
                scope = {ENVIRONMENT: os.environ, "playbook_dir": scope.get("playbook_dir")}
            prefix = () if host == self._host or path[0] == ENVIRONMENT else ("hostvars", host.replace(".", "_"))
            behind = self._reader.plain(self._read(prefix, path, scope, secrecy, secret))
            everything, hidden = split_reads(behind, secrecy.names, secret)
            in_the_open += [(each, host, is_own) for each in everything.paths - hidden.paths]
            in_secret += [(each, host, is_own) for each in hidden.paths]
            self._lookups |= everything.lookups - hidden.lookups
            self._secret_lookups |= hidden.lookups

    def _host_of(self, path: Path, host: str, scope: Variables) -> str | None:
        """Whose variable a path through `hostvars` reads, if that can be told."""
        if path[0] == "vars" or len(path) < 3 or path[2][0] == "{":
            return None
        key = path[1]
        other = host if key == "{inventory_hostname}" else scope.get(key[1:-1]) if key[0] == "{" else key
        if isinstance(other, str) and "{" not in other:
            return str(other)
        # For a flag that a handler sets on each notified host, this host's is the one that is owed.
        return host if path[2] in self._supplied else None

    def _read(self, prefix: Path, path: Path, scope: Variables, secrecy: Secrecy, secret: bool) -> object:
        """Returns the value if the variables that it refers to matter."""
        value, taken = scope.get(path[0], _ABSENT), 1
        while taken < len(path) and path[taken][0] != "{":
            if isinstance(value, Mapping) and path[taken] != IS_DEFINED:
                # A key may be a number.
                value = value.get(path[taken], next((value[k] for k in value if str(k) == path[taken]), _ABSENT))
            elif value is not _ABSENT:
                break
            taken += 1
        name = ".".join((*prefix, *path[:taken]))
        # A template may render as undefined, so its being there does not answer `is defined`.
        is_there = not (is_template(value) if secret else isinstance(value, str))
        if path[1:] == ("changed",) and (value is _ABSENT or isinstance(value, bool)):
            mark = CHANGED if value is True or (not prefix and path[0] in self._changed) else UNCHANGED
        elif value is _ABSENT:
            mark = UNSET
        elif path[taken:] == (IS_DEFINED,) and is_there:
            name, mark = f"{name}.{IS_DEFINED}", "set"
        else:
            folder = str(scope.get("playbook_dir", "/"))
            self._marks[name].add(self._mark(name, self._sealed(name, written_out(value), secrecy, secret), folder))
            if not (secret or secrecy.is_total):
                former = without_secrets(self._reader.plain(value), secrecy.names | _NOT_IN_0_2)
                self._former_marks[name].add(self._mark(name, former, folder))
            return None if path[0] == ENVIRONMENT else value
        self._marks[name].add(mark)
        if not secret:
            self._former_marks[name].add(mark)
        return None

    def note_keyword(self, keyword: str, value: object, secrecy: Secrecy) -> None:
        """For one that a step has from its play or its role's caller. The brackets keep it apart from a variable."""
        name = f"({keyword})"
        self._marks[name].add(self._mark(name, self._sealed(name, written_out(value), secrecy, False)))
        former = without_secrets(value, _NOT_IN_0_2 if keyword == "environment" else frozenset())
        self._former_marks[keyword].add(self._mark(keyword, json.dumps(former, sort_keys=True)))

    def _sealed(self, name: str, value: object, secrecy: Secrecy, secret: bool) -> object:
        """The value with ciphertext for what is vaulted. Any other secret is taken out, and noted as `SECRET`."""
        if isinstance(value, Mapping):
            sealed = {}
            for key, item in value.items():
                key = str(self._reader.plain(key))
                turns_secret = not secret and secrecy.covers(key)
                label = f"{name}.{key}" if turns_secret else name
                sealed[key] = self._sealed(label, item, secrecy, secret or turns_secret)
            return sealed
        if isinstance(value, (list, tuple)):
            return [self._sealed(name, item, secrecy, secret) for item in value]
        if ciphertext := self._reader.play.ciphertext_of(value):
            return ciphertext
        value = self._reader.plain(value)
        tells_nothing = value is None or value == "" or isinstance(value, bool) or is_template(value)
        if tells_nothing or not (secret or secrecy.is_total or ciphertext is not None):
            return value
        self._marks[name].add(SECRET)
        return None

    def _mark(self, name: str, value: object, folder: str = "/") -> str:
        written = json.dumps(value, sort_keys=True)
        moved = re.sub(re.escape(json.dumps(folder)[1:-1]) + r"(?![\w.-])", "\0", written) if folder != "/" else written
        self.project = folder if moved != written else self.project
        return " ".join(self._reader.digest(name, each) for each in dict.fromkeys((moved, written)))
