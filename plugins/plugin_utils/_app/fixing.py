"""Carries out `check --fix` and `--diff`: tries the fixes in memory, and only then writes or prints them."""

import os
from collections.abc import Callable, Sequence

from .._ansible.reading.parts import Selection
from .._check.fixes.plan import Edit
from .._check.fixes.tree import Tree
from .._check.fixes.trial import Checked, Trial, identity
from .._model.findings import Finding
from .._output import fixes
from .._output.check_report import CheckReport
from .._output.patch import patch

# Checks these paths, as if the files had the texts of these drafts.
Reader = Callable[[Sequence[str], Selection, dict[str, str]], Checked]


class Fixing:
    def __init__(self, tree: Tree, found: Checked) -> None:
        self._tree, self._found, self._trial = tree, found, Trial(tree)
        self._fixable = found.fixable()
        self.patch = ""
        # The fixes that are on disk, and the files that could not be written.
        self.made: list[tuple[Finding, Edit]] = []
        self.problems: list[str] = []

    def verify(self, read: Reader, names: Sequence[str], selection: Selection) -> None:
        """Tries the fixes against all the project's plays, since any of them may share a file with those named."""
        tree, everything = self._tree, Selection((), (), "", selection.limit_flag)
        paths = [*names, *(each for each in tree.projects if each not in map(os.path.realpath, names))]
        is_whole = len(paths) == len(names) and not any((selection.tags, selection.skip_tags, selection.limit))
        self._trial.run(lambda drafts: read(paths, everything, drafts), self._found, is_whole)
        proven = {(identity(finding), edit.description) for finding, edit in self._trial.made}
        self._fixable = [(each, edit) for each, edit in self._fixable if (identity(each), edit.description) in proven]
        drafts = sorted(self._trial.drafts.items())
        self.patch = "".join(patch(tree.shown(file), tree.original(file), text) for file, text in drafts)

    def write(self) -> bool:
        """Whether any file has changed. One that cannot be written does not stop the others."""
        written = set()
        for file, text in sorted(self._trial.drafts.items()):
            try:
                self._tree.write(file, text)
                written.add(file)
            except OSError as error:
                self.problems.append(f"cannot write {self._tree.shown(file)}: {error.strerror}")
        self.made = [(finding, edit) for finding, edit in self._trial.made if {s.file for s in edit.splices} <= written]
        return bool(written)

    def add_to(self, report: CheckReport, flag: str) -> None:
        fixable = [] if self.made else self._fixable
        left = [(finding, why) for finding in report.findings if (why := self._trial.why_left(finding))]
        report.edits = {finding.cause: edit for finding, edit in fixable}
        report.about_fixes = fixes.fixed(self.made) + fixes.fixable(fixable, flag) + fixes.left(left)
