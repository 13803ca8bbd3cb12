# GNU General Public License v3.0 or later (see COPYING)
import os
from typing import Any

from ..plugin_utils._core.action import ControllerAction
from ..plugin_utils._core.environment import configured_options
from ..plugin_utils._core.reading.isolation import isolated
from ..plugin_utils._core.reading.playbooks import inspect_playbook
from ..plugin_utils._core.terminal import Terminal
from ..plugin_utils._model.errors import BelfryError
from ..plugin_utils._model.options import PLAY_OPTIONS, read_words
from ..plugin_utils._model.text import Line, counted
from ..plugin_utils._render.check_report import CheckReport
from ..plugin_utils._render.diagnostics import tally
from ..plugin_utils._rules.baseline import load_baseline
from ..plugin_utils._rules.checker import Checker, unknown_rules


class ActionModule(ControllerAction):
    ARGUMENTS = {
        "playbook": {"type": "str"},
        "format": {"type": "str", "default": "text", "choices": ["text", "json", "sarif", "mermaid"]},
        "output": {"type": "str"},
        "tags": {"type": "list", "elements": "str", "default": []},
        "skip_tags": {"type": "list", "elements": "str", "default": []},
        "limit": {"type": "list", "elements": "str", "default": []},
        "baseline": {"type": "str"},
        "write_baseline": {"type": "str"},
    }

    def work(self, arguments: dict[str, Any], variables: dict[str, Any]) -> dict[str, Any]:
        options, terminal = configured_options(), Terminal()
        if not arguments["playbook"]:
            raise BelfryError("say which playbook to check, with -e belfry_playbook=site.yml")
        for problem in options.problems_with(*PLAY_OPTIONS, *([] if arguments["baseline"] else ["baseline"])):
            raise BelfryError(problem)
        for problem in unknown_rules(options):
            terminal.warn(problem)
        name, new_baseline = os.path.expanduser(arguments["playbook"]), arguments["write_baseline"]
        for option in ("output", "write_baseline"):
            if arguments[option] and os.path.realpath(os.path.expanduser(arguments[option])) == os.path.realpath(name):
                raise BelfryError(f"belfry_{option} would overwrite the playbook {name}")
        selection = read_words(arguments["tags"]), read_words(arguments["skip_tags"]), ",".join(arguments["limit"])
        try:
            folder, outlines = isolated(lambda: inspect_playbook(self.variable_manager, name, *selection))
        except BelfryError as error:
            raise BelfryError(f"cannot load the playbook {name}: {error}") from None

        baseline = load_baseline(None if new_baseline else arguments["baseline"] or options.baseline, folder)
        checker = Checker(options, baseline, for_run=False)
        views = [checker.view(outline, outlines) for outline in outlines]
        found = [(finding, view.options.fail_on) for view in views for finding in checker.check(view)]
        findings = checker.unreported(finding for finding, _fail_on in found)
        findings.sort(key=lambda finding: (-finding.weight, finding.cause))
        report = CheckReport(outlines, findings, len(baseline.accepted))

        if arguments["output"] or arguments["format"] != "text":
            self.publish(getattr(report, f"as_{arguments['format']}")(), arguments["output"])
        terminal.show(report.lines() if arguments["output"] or arguments["format"] == "text" else report.summary())
        if new_baseline:
            self.publish(baseline.text_for(findings), new_baseline)
            terminal.show([Line(f"The baseline {new_baseline} now accepts {counted(len(findings), 'finding')}.")])
        elif any(finding.stops(fail_on) for finding, fail_on in found):
            raise BelfryError(f"{name}: {tally(findings)}")
        return {}
