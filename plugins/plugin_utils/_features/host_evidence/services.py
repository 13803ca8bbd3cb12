"""For `belfry stale`: which files belong to which unit on a host, and the verdict on each unit."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..._model.reasons import Reason, reason
from ..._model.records import Handler, Step
from ..._replay.relations import is_independent
from .evidence import Answer
from .verdicts import WORST_FIRST, Verdict, verdict

HIDDEN = "(hidden by no_log)"


class Access(NamedTuple):
    """How a handler reaches its units. Each way needs a call of the module of its own."""

    scope: str = "system"
    become_user: str | None = None


class Use(NamedTuple):
    """A handler's restart or reload of one unit."""

    unit: str
    access: Access
    handler: Handler
    only_reloads: bool


class Reach(NamedTuple):
    """A handler that a task notifies, with the units that it and its chain act on."""

    notification: str
    handler: Handler
    uses: tuple[Use, ...]


@dataclass(eq=False)
class Change:
    """What a notifying task, or one item of its loop, would change on a host."""

    step: Step
    notifications: tuple[str, ...]
    path: str | None = None
    # The host's answer gives a package a path: that of the file which it installed last.
    package: str | None = None
    # Why it has no path or reaches no unit.
    problem: Reason | None = None
    reaches: tuple[Reach, ...] = ()

    @property
    def uses(self) -> list[Use]:
        return [use for reach in self.reaches for use in reach.uses]


@dataclass(frozen=True)
class Service:
    """One entry of the report. No path in it comes from a `no_log` task."""

    host: str
    # None if nothing could be learnt of the host.
    unit: str | None
    access: Access
    handler: str | None
    verdict: Verdict
    can_be_recorded: bool = False


class Owing(NamedTuple):
    """A debt that would bring a stale unit up to date."""

    step: Step
    reach: Reach
    paths: tuple[str, ...]


@dataclass
class HostSurvey:
    """One host in one play."""

    host: str
    changes: list[Change] = field(default_factory=list)
    # Why tasks or variables may have been missed. No unit is then called fresh.
    gap: Reason | None = None

    def by_unit(self) -> dict[tuple[str, Access], list[tuple[Change, Use]]]:
        found = defaultdict(list)
        for change in self.changes:
            for use in change.uses:
                found[use.unit, use.access].append((change, use))
        return found

    def questions(self) -> dict[Access, dict[str, object]]:
        """The arguments for each call of the module."""
        groups: dict[Access, list[tuple[Change, Use]]] = defaultdict(list)
        for (_unit, access), pairs in self.by_unit().items():
            groups[access] += pairs
        return {
            access: {
                "scope": access.scope,
                "units": sorted({use.unit for _change, use in pairs}),
                "paths": sorted({change.path for change, _use in pairs if change.path}),
                "packages": sorted({change.package for change, _use in pairs if change.package}),
            }
            for access, pairs in groups.items()
        }

    def judge(self, answers: Mapping[Access, Answer | Reason]) -> tuple[list[Service], list[Owing]]:
        """A reason in the place of an answer says why there is none."""
        self._find_packages(answers)
        services, stale = [], {}
        secret = {change.path for change in self.changes if change.step.no_log and change.path}
        for (unit, access), pairs in self.by_unit().items():
            answer = answers.get(access, self.gap or reason("unit_no_answer"))
            found = self._verdict(answer, unit, pairs) if isinstance(answer, Answer) else Verdict("unknown", answer)
            files = dict(found.files)
            handler = next((use for change, use in pairs if change.path in files), pairs[0][1]).handler
            stale[unit, access] = causes = _causes(found, pairs) if found.state == "stale" else []
            services.append(Service(self.host, unit, access, handler.label, _hiding(found, secret), bool(causes)))
        if self.gap and not services:
            services.append(Service(self.host, None, Access(), None, Verdict("unknown", self.gap)))
        return services, _owing(stale)

    def _find_packages(self, answers: Mapping[Access, Answer | Reason]) -> None:
        for change in self.changes:
            answer = answers.get(change.uses[0].access) if change.uses else None
            if change.package and isinstance(answer, Answer):
                change.path = answer.packages.get(change.package)
                change.problem = None if change.path else reason("no_packaged_file")

    def _verdict(self, answer: Answer, unit: str, pairs: Sequence[tuple[Change, Use]]) -> Verdict:
        paths = sorted({change.path for change, _use in pairs if change.path})
        restarted = {change.path for change, use in pairs if not use.only_reloads}
        found = verdict(answer, unit, paths, set(paths) - restarted)
        if found.state != "fresh" and found.why.code != "no_known_files":
            return found
        unrendered = (change.step for change, _use in pairs if change.problem == reason("path_not_rendered"))
        doubt = next((reason("a_path_is_unknown", task=step.located) for step in unrendered), self.gap)
        files = tuple((path, None) for path in paths)
        return Verdict("unknown", doubt, found.loaded) if doubt else found._replace(files=files)


def _hiding(found: Verdict, secret: set[str]) -> Verdict:
    if secret.isdisjoint(dict(found.files)):
        return found
    files = {HIDDEN if path in secret else path: time for path, time in found.files}
    fields = tuple((name, HIDDEN if name == "folder" else value) for name, value in found.why.fields)
    return found._replace(files=tuple(files.items()), why=found.why._replace(fields=fields))


def _causes(found: Verdict, pairs: Sequence[tuple[Change, Use]]) -> list[tuple[Change, str]]:
    """The tasks that a stale unit is owed a handler for, each with its file."""
    files = dict(found.files)
    causes = [(change, change.path) for change, _use in pairs if change.path and change.path in files]
    restarting = [change for change, use in pairs if not use.only_reloads and _only_known_handlers(change)]
    if found.why.code == "still_mapped" and restarting:
        # No task names a library, so take one that would restart the unit: by preference a package task.
        causes += [
            (min(restarting, key=lambda change: (not change.package, bool(change.path))), path) for path in files
        ]
    return causes


def _only_known_handlers(change: Change) -> bool:
    """Any other handler may be a migration, which a library gives no cause for, or a drain, which the restart needs."""
    return all(reach.uses or is_independent(reach.handler) for reach in change.reaches)


def _owing(stale: Mapping[tuple[str, Access], list[tuple[Change, str]]]) -> list[Owing]:
    """All that the task notifies, such as a config test, but for handlers that act only on units that are not stale."""
    paths: dict[tuple[Step, Reach], set[str]] = defaultdict(set)
    for unit, causes in stale.items():
        for change, path in causes:
            for reach in change.reaches:
                if not reach.uses or any((use.unit, use.access) == unit for use in reach.uses):
                    paths[change.step, reach].add(path)
    return [Owing(step, reach, tuple(sorted(some))) for (step, reach), some in paths.items()]


@dataclass
class Survey:
    """All that `belfry stale` has found."""

    _services: dict[tuple[str, str | None, str | None], Service] = field(default_factory=dict)
    # By the place of each notifying task: its name, and why it could not be judged on some host.
    tasks: dict[str, tuple[str, Reason | None]] = field(default_factory=dict)
    # The hosts of each handler that `--record` has left held.
    recorded: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    # The same for those that it has left as they were, since they were owed.
    already_owed: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))

    def add(self, services: Iterable[Service], changes: Iterable[Change]) -> None:
        for change in changes:
            known = self.tasks.get(str(change.step.place), ("", None))[1]
            self.tasks[str(change.step.place)] = change.step.label, known or change.problem
        for service in services:
            key = service.host, service.unit, service.access.become_user if service.access.scope == "user" else "/"
            self._services[key] = _merged(self._services.get(key, service), service)

    @property
    def services(self) -> list[Service]:
        """Stale ones first."""
        return sorted(self._services.values(), key=lambda s: (_rank(s), s.unit or "", s.host))

    @property
    def has_a_verdict(self) -> bool:
        return any(each.verdict.state != "unknown" for each in self._services.values())

    @property
    def unreachable(self) -> list[str]:
        return sorted({each.host for each in self._services.values() if each.verdict.why.code == "host_unreachable"})

    @property
    def unjudged(self) -> list[tuple[str, str, Reason]]:
        return [(place, name, why) for place, (name, why) in self.tasks.items() if why]


def _rank(service: Service) -> int:
    return WORST_FIRST.index(service.verdict.state)


def _merged(one: Service, other: Service) -> Service:
    """Two plays may each write some of a unit's files."""
    if "no_known_files" in (one.verdict.why.code, other.verdict.why.code):
        return other if one.verdict.why.code == "no_known_files" else one
    worse, better = sorted((one, other), key=lambda each: (_rank(each), each.verdict.why.code == "started_since"))
    files = dict(worse.verdict.files + (better.verdict.files if _rank(worse) == _rank(better) else ()))
    return replace(worse, verdict=worse.verdict._replace(files=tuple(files.items())))
