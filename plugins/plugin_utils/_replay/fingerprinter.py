"""Takes the fingerprint of a handler's act, or of a task's `notify`."""

import json
import os
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import cache, partial

from .._ledger.debt import Debt
from .._ledger.fingerprint import Fingerprint, Side
from .._model.errors import BelfryError
from .._model.inputs import Path, Reads
from .._model.play import RunningPlay
from .._model.reasons import reason
from .._model.records import Handler, Step
from .._templates.scanner import paths_behind, reads_in
from .place import Places
from .relations import relations_in
from .survey import Reader, Secrecy, Survey, Variables


class Fingerprinter:
    """For one batch of a play. `plain` turns one of core's values into built-in types."""

    def __init__(self, play: RunningPlay, salt: str, plain: Callable[[object], object]) -> None:
        self.play, self.plain = play, plain
        self._reader = Reader(play, salt.encode(), plain)
        self.places = Places(self._reader)
        self.home_of = cache(lambda handler: os.path.realpath(handler.place.file))

    def like(self, debt: Debt) -> "Fingerprinter":
        """The one whose digests compare with the debt's. An imported debt has the salt of its first ledger."""
        return Fingerprinter(self.play, debt.evidence.salt, self.plain) if debt.evidence.salt else self

    def code_of(self, handler: Handler) -> str:
        if any(part.no_log for part in handler.parts):
            return ""
        return self._reader.digest([part.inputs.code for part in handler.parts])

    def fingerprint(self, handler: Handler, host: str, changed: Collection[str] = ()) -> Fingerprint:
        """Of the handler and all that is part of its act. The results in `changed` count as changed."""
        relations = relations_in(self.play.table)
        members = relations.act_of(handler)
        supplied = {name for member in members for part in member.parts for name in part.sets}
        acting, deciding = (Survey(self._reader, host, changed, supplied) for _ in range(2))
        variables = cache(lambda member: self.play.variables(member, host))
        try:
            for member in members:
                _survey(member, partial(variables, member), relations.set_ahead_of(member, handler), acting, deciding)
        except BelfryError as error:
            acting.give_up("unread_variables", why=error)
        try:
            place = self.places.of_handler(handler, self._run_with(handler, members), host, partial(variables, handler))
        except BelfryError:
            place = self.places.unknown()
        home, code, folder = self.home_of(handler), self.code_of(handler), acting.project or deciding.project
        return replace(place, acting=acting.side, deciding=deciding.side, home=home, code=code, project=folder)

    def _run_with(self, handler: Handler, members: list[Handler]) -> list[Handler]:
        """All that its replay may run. `members` lack those whose variables are not compared, but their place is."""
        table = self.play.table
        unguessed = (entry.text for part in handler.parts for entry in part.notify if not entry.names)
        possible = (each for text in unguessed for each in relations_in(table).may_answer(text))
        return table.with_chains([*members, *possible])

    def of_notify(self, step: Step, template: object, host: str) -> Fingerprint:
        """Of the variables that choose whom a task notifies, or with what."""
        survey = Survey(self._reader, host)
        variables = cache(lambda: self.play.variables(step, host))
        try:
            survey.follow(reads_in(template), variables, Secrecy(is_total=step.no_log))
        except BelfryError as error:
            survey.give_up("unread_variables", why=error)
        return replace(self.places.of_host(host), acting=survey.side, project=survey.project)

    def of_path(self, step: Step, host: str) -> Fingerprint:
        """Of the text and the variables that choose which files a task writes."""
        fingerprint = self.of_notify(step, (*step.path_sources, *step.loop_templates), host)
        return replace(fingerprint, code="" if step.no_log else self._reader.digest(step.path_sources))

    def unrecorded(self, handler: Handler, lost: Fingerprint | None) -> Fingerprint:
        """For a handler that a debt turns out to be of. It takes only the place from the debt's fingerprint."""
        members = relations_in(self.play.table).act_of(handler)
        reads = any(part.inputs.acting.paths or part.inputs.deciding.paths for m in members for part in m.parts)
        acting = Side(unknown=reason("values_not_recorded").text if reads else "")
        return replace(lost or Fingerprint(), acting=acting, home=self.home_of(handler), code=self.code_of(handler))

    def paths_behind(self, paths: Iterable[Path], step: Step, host: str) -> set[Path]:
        try:
            return paths_behind(paths, self.play.variables(step, host))
        except BelfryError:
            return set(paths)

    def names_behind(self, names: Iterable[str], step: Step, host: str) -> set[str]:
        return Reads(frozenset(self.paths_behind([(name,) for name in names], step, host))).names


def _survey(
    handler: Handler, variables: Callable[[], Variables], set_ahead: set[str], acting: Survey, deciding: Survey
) -> None:
    if handler.opaque:
        acting.give_up("unread_include", handler=handler.label)
    for part in handler.parts:
        # `no_log` on an include covers its steps.
        secrecy = Secrecy(part.inputs.secret_names, part.no_log or handler.no_log)
        if part.inputs.unknown:
            acting.give_up(part.inputs.unknown)
        acting.follow(part.inputs.acting, variables, secrecy, set_ahead, part.inputs.secret)
        deciding.follow(part.inputs.deciding, variables, secrecy, set_ahead)
        # Without `become_user`, these say whose service `systemctl --user` acts on.
        if any(act.unit.is_of_login_user for act in part.effects.acts):
            acting.follow(Reads(frozenset([("ansible_user",), ("ansible_become_user",)])), variables, secrecy)
        for keyword, value in part.inputs.inherited:
            acting.note_keyword(keyword, json.loads(value), secrecy)
        set_ahead = set_ahead | part.sets
