"""`check`: applies the rules to playbooks, with no host contacted."""

import os
from collections import Counter
from collections.abc import Sequence

from ..._core.caller import Caller, VerdictError
from ..._core.environment import configured_options
from ..._core.reading.isolation import isolated
from ..._core.reading.playbooks import inspect_playbook
from ..._model.errors import BelfryError
from ..._model.findings import Finding
from ..._model.options import PLAY_OPTIONS, read_words
from ..._model.records import Outline
from ..._model.text import Line, counted
from ..._render.check_report import CheckReport
from ..._render.diagnostics import tally
from ..._rules.baseline import Baseline, Entry, baseline_text, load_baseline
from ..._rules.checker import Checker, unknown_rules


def check(
    caller: Caller,
    playbooks: Sequence[str],
    *,
    format: str,
    output: str | None,
    tags: Sequence[str],
    skip_tags: Sequence[str],
    limit: str,
    baseline: str | None,
    write_baseline: str | None,
    fail_on: str | None = None,
) -> None:
    options, terminal = configured_options(), caller.terminal
    for problem in options.problems_with(*PLAY_OPTIONS, *([] if baseline else ["baseline"])):
        raise BelfryError(problem)
    for problem in unknown_rules(options):
        terminal.warn(problem)
    names = list(dict.fromkeys(map(os.path.expanduser, playbooks)))
    for flag, path in (("output", output), ("write_baseline", write_baseline)):
        for name in names:
            if path and os.path.realpath(os.path.expanduser(path)) == os.path.realpath(name):
                raise BelfryError(f"{caller.flag(flag)} would overwrite the playbook {name}")

    outlines: list[Outline] = []
    found: list[tuple[Finding, str]] = []
    accepted: set[object] = set()
    entries: Counter[Entry] = Counter()
    for name in names:
        folder, plays = _read(caller, name, read_words(tags), read_words(skip_tags), limit)
        # Each playbook meets the baseline afresh, as it does in a run.
        known = load_baseline(None if write_baseline else baseline or options.baseline, folder)
        checker = Checker(options, known, for_run=False)
        views = [checker.view(play, plays) for play in plays]
        here = [(finding, fail_on or view.options.fail_on) for view in views for finding in checker.check(view)]
        entries |= Counter(map(known.entry, checker.unreported(finding for finding, _level in here)))
        outlines += plays
        found += here
        accepted |= known.accepted
    findings = Checker(options, Baseline(), for_run=False).unreported(finding for finding, _level in found)
    findings.sort(key=lambda finding: (-finding.weight, finding.cause))
    report = CheckReport(outlines, findings, len(accepted))

    if output or format != "text":
        caller.publish(getattr(report, f"as_{format}")(), output)
    terminal.show(report.lines() if output or format == "text" else report.summary())
    if write_baseline:
        caller.publish(baseline_text(entries.elements()), write_baseline)
        terminal.show([Line(f"The baseline {write_baseline} now accepts {counted(len(findings), 'finding')}.")])
    elif any(finding.stops(level) for finding, level in found):
        raise VerdictError(f"{', '.join(names)}: {tally(findings)}")


def _read(
    caller: Caller, name: str, tags: Sequence[str], skip_tags: Sequence[str], limit: str
) -> tuple[str, list[Outline]]:
    # Here, since the child has no terminal to ask for a vault's password.
    manager = caller.variable_manager
    try:
        return isolated(lambda: inspect_playbook(manager, name, tags, skip_tags, limit))
    except BelfryError as error:
        cause = str(error).replace("belfry_limit `", f"{caller.flag('limit')} `", 1)
        raise BelfryError(f"cannot load the playbook {name}: {cause}") from None
