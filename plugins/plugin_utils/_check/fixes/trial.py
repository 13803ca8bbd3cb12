"""Tries fixes on drafts in memory, and keeps those that a new check of the drafts bears out."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..._model.errors import BelfryError
from ..._model.findings import Finding
from .fix import real_path
from .plan import Edit, Plan
from .source import spliced
from .tree import Tree


class Checked(NamedTuple):
    findings: Sequence[Finding]
    plan: Plan
    # How many parts could not be read.
    gaps: int = 0

    def fixable(self) -> list[tuple[Finding, Edit]]:
        return [(each, edit) for each in self.findings if isinstance(edit := self.plan.edit_for(each), Edit)]


# Checks the whole project as if its files had these texts, which are given by their real paths.
Check = Callable[[dict[str, str]], Checked]


def identity(finding: Finding) -> object:
    """Stays the same when lines move."""
    first = finding.mentions[0]
    return finding.rule, real_path(first.place.file), first.step.title if first.step else "", finding.subject


class Trial:
    _now: Checked

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.drafts: dict[str, str] = {}
        self.made: list[tuple[Finding, Edit]] = []
        # By a finding's identity, why its fix was not made.
        self._why: dict[object, str] = {}
        # By a finding's identity and fix, how many fixes had been made when this one failed.
        self._failed: dict[object, int] = {}

    def run(self, check: Check, found: Checked, is_whole: bool) -> None:
        """Goes on until no fix is left to try, so that a second `--fix` finds nothing to do.

        Without `is_whole`, `found` is from a check of only a part of the project.
        """
        self._now, wanted, most = found, set(map(identity, found.findings)), None
        if not is_whole and (fixable := found.fixable()):
            self._why = {identity(each): "the whole project does not call for that fix" for each, _edit in fixable}
            try:
                self._now = check({})
            except BelfryError as error:
                self._why = dict.fromkeys(self._why, f"the whole project could not be checked: {error}")
                return
        while batch := self._next_batch(wanted)[:most]:
            problem = self._try(check, batch)
            # A failed batch is halved until the fix that is to blame stands alone.
            most = len(batch) // 2 if problem and len(batch) > 1 else None
            if problem and len(batch) == 1:
                finding, edit = batch[0]
                self._why[identity(finding)] = problem
                self._failed[identity(finding), edit.description] = len(self.made)

    def why_left(self, finding: Finding) -> str | None:
        return self._why.get(identity(finding))

    def _next_batch(self, wanted: set[object]) -> list[tuple[Finding, Edit]]:
        """Fixes that do not touch each other. One that has failed is tried again last, if others were made since."""
        fresh, again = [], []
        for finding in (each for each in self._now.findings if identity(each) in wanted):
            edit = self._now.plan.edit_for(finding)
            if isinstance(edit, str):
                self._why[identity(finding)] = edit
            elif edit and (key := (identity(finding), edit.description)) not in self._failed:
                fresh.append((finding, edit))
            elif edit and self._failed[key] < len(self.made):
                again.append((finding, edit))
        batch: list[tuple[Finding, Edit]] = []
        for finding, edit in fresh or again[:1]:
            if not any(new.collides_with(old) for new in edit.splices for _, each in batch for old in each.splices):
                batch.append((finding, edit))
        return batch

    def _try(self, check: Check, batch: list[tuple[Finding, Edit]]) -> str | None:
        """Keeps the fixes, or says what is wrong with them."""
        splices = [splice for _finding, edit in batch for splice in edit.splices]
        drafts = dict(self.drafts)
        for file in {each.file for each in splices}:
            text = drafts.get(file) or self._tree.original(file)
            drafts[file] = spliced(text, (each for each in splices if each.file == file))
        try:
            after = check(drafts)
        except BelfryError as error:
            return f"the result could not be checked: {error}"
        old, new = (Counter(map(identity, each.findings)) for each in (self._now, after))
        weights = {(identity(each), weight) for each in self._now.findings for weight in range(each.weight + 1)}
        for each in after.findings:
            if new[identity(each)] > old[identity(each)] or (identity(each), each.weight) not in weights:
                return f"it would bring a new finding, `{each.rule}`"
        if after.gaps > self._now.gaps:
            return "the result would not load"
        if Counter(identity(finding) for finding, _edit in batch) - (old - new):
            return "the finding would remain"
        self._now, self.drafts = after, drafts
        self._why = {key: why for key, why in self._why.items() if new[key] or not old[key]}
        self.made += batch
        return None
