"""Find mistakes in the handlers of playbooks and roles."""

import os
from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

from ..._ansible.caller import Caller, VerdictError
from ..._ansible.environment import configured_options
from ..._ansible.progress import Progress
from ..._ansible.reading.ahead import read_project
from ..._ansible.reading.check.discovery import is_playbook
from ..._ansible.reading.parts import Selection, Subject
from ..._check.baseline import baseline_text, load_baseline
from ..._check.checker import unknown_rules
from ..._check.coverage import Coverage
from ..._check.fixes.plan import Plan
from ..._check.fixes.tree import Tree
from ..._check.fixes.trial import Checked
from ..._check.static_review import StaticReview
from ..._model.errors import BelfryError
from ..._model.options import PLAY_OPTIONS, read_words
from ..._model.text import Line, counted
from ..._model.verbs import Argument, Verb
from ..._output.check_report import CheckReport
from ..._output.diagnostics import tally
from ..._output.reasons import cause_and_advice
from ..._trace.graph import graph_of
from ..fixing import Fixing


class _Reading(NamedTuple):
    report: CheckReport
    has_failed: bool
    review: StaticReview

    @property
    def checked(self) -> Checked:
        return Checked(self.report.findings, self.review.plan, len(self.report.coverage.gaps))


def check(
    caller: Caller,
    *,
    playbook: Sequence[str],
    format: str,
    output: str | None,
    tags: Sequence[str],
    skip_tags: Sequence[str],
    limit: Sequence[str],
    fix: bool,
    diff: bool,
    baseline: str | None,
    write_baseline: str | None,
    fail_on: str | None,
    fail_on_unchecked: bool,
    # The command acts on this one before it starts core.
    trust: bool,
) -> bool:
    options, terminal = configured_options(), caller.terminal
    for problem in options.problems_with(*PLAY_OPTIONS, *([] if baseline else ["baseline"])):
        raise BelfryError(problem)
    for problem in unknown_rules(options):
        terminal.warn(problem)
    names = list(dict.fromkeys(map(os.path.expanduser, playbook))) or [os.curdir]
    for flag, path in (("output", output), ("write_baseline", write_baseline)):
        file = os.path.realpath(os.path.expanduser(path or ""))
        if path and (file in map(os.path.realpath, filter(os.path.isfile, names)) or is_playbook(file)):
            raise BelfryError(f"{caller.flag(flag)} would overwrite the playbook {path}")
    if write_baseline and (fix or diff):
        raise BelfryError(f"{caller.flag('write_baseline')} accepts findings as they are; fix them in another run")
    if diff and format != "text" and not output:
        raise BelfryError(
            f"{caller.flag('diff')} prints the patch, so the {format} report needs {caller.flag('output')}"
        )

    selection = Selection(read_words(tags), read_words(skip_tags), ",".join(limit), caller.flag("limit"))
    accepting = None if write_baseline else baseline or options.baseline
    tree = Tree(names)

    def read(paths: Sequence[str], part: Selection, drafts: dict[str, str]) -> _Reading:
        review = StaticReview(options, fail_on, Plan(tree, drafts), cause_and_advice)
        return _read(caller, paths, part, review, accepting, drafts, with_graphs=format == "mermaid")

    reading = read(names, selection, {})
    fixing = Fixing(tree, reading.checked)
    # SARIF offers only the fixes that `--fix` would make.
    if fix or diff or format == "sarif":
        fixing.verify(lambda *given: read(*given).checked, names, selection)
    if fix and not caller.check_mode and fixing.write():
        reading = read(names, selection, {})
    report, has_failed, review = reading
    fixing.add_to(report, caller.flag("fix"))
    findings, coverage = report.findings, report.coverage
    where = ", ".join(names) if playbook else os.getcwd()
    if coverage.is_empty and not coverage.gaps:
        raise BelfryError(f"nothing was checked: there is no playbook or role in {where}")

    if format != "text" or (output and not diff):
        caller.publish(getattr(report, f"as_{format}")(), output)
    if diff and (fixing.patch or (output and format == "text")):
        caller.publish(fixing.patch, output if format == "text" else None)
    terminal.show(report.lines() if output or format == "text" else report.summary())
    if fixing.problems:
        raise BelfryError("; ".join(fixing.problems))
    if has_failed and not write_baseline:
        raise VerdictError(f"{where}: {tally(findings)}")
    if fail_on_unchecked and not coverage.is_whole and not write_baseline:
        verdict = f"not everything was checked, and {caller.flag('fail_on_unchecked')} is set"
        terminal.show([Line(f"Failed: {verdict}.", "error")] if caller.is_command else [])
        raise VerdictError(f"{where}: {verdict}")
    if coverage.is_empty:
        raise BelfryError(f"nothing was checked: no task or handler of {where} could be read")
    if write_baseline:
        caller.publish(baseline_text(review.entries.elements()), write_baseline)
        terminal.show([Line(f"The baseline {write_baseline} now accepts {counted(len(findings), 'finding')}.")])
    return bool(fixing.made)


def _read(
    caller: Caller,
    names: Sequence[str],
    selection: Selection,
    review: StaticReview,
    baseline: str | None,
    drafts: dict[str, str],
    with_graphs: bool,
) -> _Reading:
    coverage, graphs = Coverage(), []
    known, heading, plays = load_baseline(baseline, os.curdir), "", 0
    # `read_project` reads in a child process, which cannot ask for a vault password, so the variables are loaded first.
    with (
        closing(read_project(caller.variable_manager, names, selection, drafts)) as parts,
        closing(Progress(caller)) as progress,
    ):
        for part in parts:
            if isinstance(part, Subject):
                review.end_playbook(known)
                known, plays = known.unused_copy(part.folder), 0
                heading = f"Checking {part.number} of {part.total}: {part.name}"
                progress.show(heading)
                continue
            review.add(*part)
            plays += 1
            if part.outline:
                coverage.add(part.outline)
                graphs += [graph_of(part.outline)] if with_graphs else []
                progress.show(f"{heading}, play {plays}")
        review.end_playbook(known)
    findings, has_failed = review.verdict()
    report = CheckReport(coverage, findings, len(review.accepted), graphs, caller.terminal.verbose)
    return _Reading(report, has_failed, review)


VERB = Verb(
    check,
    "It contacts no host, and runs no task, lookup or code of the checked tree. Without -i it loads no inventory.",
    examples=(
        "",
        "site.yml roles/nginx --fail-on-unchecked",
        "--fix --diff",
        "--format sarif --output handlers.sarif",
        "--write-baseline belfry-baseline.json",
    ),
    arguments=(
        Argument(
            "playbook",
            "The playbooks, roles or folders to check. A playbook may be `namespace.collection.playbook`. "
            "By default, the working directory.",
            "names",
            "PATH",
            positional=True,
            aliases=("path", "paths"),
        ),
        Argument("fix", "Make the fixes that are certain, and report what is left.", "switch", version_added="0.3.0"),
        Argument("diff", "Print those fixes as a patch. Alone, it changes no file.", "switch", version_added="0.3.0"),
        Argument("format", "The format of the report.", default="text", choices=("text", "json", "sarif", "mermaid")),
        Argument("output", "A file for the report.", metavar="FILE"),
        Argument("tags", "As `--tags` for the playbook under test.", "words", ansible_flag="tags"),
        Argument("skip_tags", "As `--skip-tags` for the playbook under test.", "words", ansible_flag="skip_tags"),
        Argument("limit", "As `--limit` for the playbook under test.", "words", ansible_flag="subset"),
        # In a playbook, the variable `belfry_fail_on` already sets the option.
        Argument(
            "fail_on", "The least severity that exits 2.", choices=("error", "warning", "never"), only_in="command"
        ),
        Argument("fail_on_unchecked", "Fail if anything could not be checked.", "switch", version_added="0.2.0"),
        Argument("trust", "Run the checked tree's own plugins and scripts.", "switch", only_in="command"),
        Argument("baseline", "A file of accepted findings, in place of the configured one.", metavar="FILE"),
        Argument("write_baseline", "Accept every present finding into this file, and pass.", metavar="FILE"),
    ),
    ansible_flags=("inventory", "tags", "verbose"),
)
