"""Collects the fixes that the rules propose, and keeps those that suit every play and that the text can take."""

from collections import defaultdict
from typing import NamedTuple

from ..._model.findings import Finding
from ..._model.records import Step
from .. import MODULES
from ..view import PlayView
from .fix import Fix, PlayUse, real_path, spot
from .source import CannotFixError, Source, Splice
from .tree import Tree

_PROPOSERS = {module.RULE.id: module.fixes for module in MODULES if hasattr(module, "fixes")}


class Edit(NamedTuple):
    """All that has to change for one finding to go."""

    description: str
    splices: tuple[Splice, ...]
    # The files as they were when the splices were worked out.
    sources: tuple[Source, ...]


class Plan:
    def __init__(self, tree: Tree, drafts: dict[str, str] | None = None) -> None:
        """`drafts` has the text of each file that earlier fixes have changed, by its real path."""
        self._tree, self._drafts = tree, drafts or {}
        self._plays: list[PlayUse] = []
        # By cause: for each time that it was found, the rule's fixes with the best first.
        self._proposed: dict[object, list[list[Fix]]] = defaultdict(list)
        self._in_favour: dict[object, set[PlayUse]] = defaultdict(set)
        self._edits: dict[object, Edit | str | None] = {}
        self._sources: dict[str, Source] = {}

    def add(self, view: PlayView, findings: list[Finding]) -> None:
        self._plays.append(play := PlayUse(view))
        for finding in findings:
            if propose := _PROPOSERS.get(finding.rule):
                self._proposed[_cause(finding)].append(fixes := list(propose(finding, view)))
                for fix in fixes:
                    self._in_favour[spot(fix.step), fix.description].add(play)

    def edit_for(self, finding: Finding) -> Edit | str | None:
        """The finding's edit, or why its fix cannot be made, or None if the rule has no fix for it."""
        if (cause := _cause(finding)) not in self._edits:
            self._edits[cause] = self._edit_from(self._proposed.get(cause, []))
        return self._edits[cause]

    def _edit_from(self, proposals: list[list[Fix]]) -> Edit | str | None:
        if not proposals or not all(proposals):
            return None
        distinct = {tuple((spot(fix.step), fix.description) for fix in fixes): fixes for fixes in proposals}
        try:
            chosen = dict(map(self._first_that_works, distinct.values()))
        except CannotFixError as error:
            return str(error)
        if any(one.collides_with(other) for one in chosen for other in chosen):
            return "its plays need different fixes"
        sources = (self._sources[file] for file in sorted({each.file for each in chosen}))
        return Edit("; ".join(dict.fromkeys(chosen.values())), tuple(chosen), tuple(sources))

    def _first_that_works(self, fixes: list[Fix]) -> tuple[Splice, str]:
        fix, *others = fixes
        try:
            splice = fix.edit(self._source_of)
            self._tree.require_writable(splice.file)
            in_favour = self._in_favour[spot(fix.step), fix.description]
            if not all(play in in_favour or fix.suits(play) for play in self._plays):
                raise CannotFixError("it could change another play that uses the same file")
        except CannotFixError:
            if others:
                return self._first_that_works(others)
            raise
        return splice, fix.description

    def _source_of(self, step: Step) -> Source:
        file = spot(step).file
        if file not in self._sources:
            self._sources[file] = Source(file, self._drafts.get(file) or self._tree.original(file))
        return self._sources[file]


def _cause(finding: Finding) -> object:
    return finding.rule, real_path(finding.place.file), finding.place.line, finding.subject
