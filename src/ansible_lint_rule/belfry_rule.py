"""Shows the findings of `belfry check` inside ansible-lint. It is loaded for everyone, so it imports little."""

import json
import logging
import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from ansiblelint.errors import MatchError
from ansiblelint.file_utils import Lintable
from ansiblelint.rules import AnsibleLintRule
from ansiblelint.skip_utils import get_rule_skips_from_line

_logger = logging.getLogger(__name__)
# `python -m` would import from the repository that is being checked.
_COMMAND = "import sys; sys.path = [*filter(None, sys.path)]; import belfry_handlers.__main__ as m; sys.exit(m.main())"
_FAILED = "belfry[check-failed]"


class BelfryRule(AnsibleLintRule):
    """Handlers are not lost, misordered or misspelt."""

    id = "belfry"
    description = "The errors and warnings of `belfry check`, each tagged with its rule, as `belfry[unknown-handler]`."
    severity = "HIGH"
    tags = ["opt-in", "unpredictability"]
    version_changed = "0.2.0"
    _has_run = False

    @property
    def url(self) -> str:
        """Empty, since the default would link to a page that ansible-lint's site does not have."""
        return ""

    @classmethod
    def ids(cls) -> dict[str, str]:
        rules = import_module("belfry_handlers.collection.plugins.plugin_utils._check").RULES
        tags = {f"belfry[{rule.id}]": rule.summary for rule in rules.values()}
        return {cls.id: cls.description, **tags, _FAILED: "`belfry check` failed"}

    def matchyaml(self, file: Lintable) -> list[MatchError]:
        return self.matchdir(file)

    def matchdir(self, lintable: Lintable) -> list[MatchError]:
        """A handler and its notifier are rarely in one file, so all files are checked once, at the first."""
        if self._has_run:
            return []
        self._has_run = True
        try:
            return [self._match(finding) for finding in self._findings() if self._is_wanted(finding)]
        except Exception as error:
            # ansible-lint would only warn of an exception, and pass.
            return [self.create_matcherror("`belfry check` failed", details=str(error), filename=lintable, tag=_FAILED)]

    def _findings(self) -> list[dict[str, Any]]:
        collection: Any = self._collection
        options = collection.options
        named = [Lintable(name) for name in options.lintables]
        paths = [str(each.path) for each in named if each.kind == "playbook" or each.path.is_dir()]
        # A file of tasks cannot be checked alone. Check the whole folder, and keep the findings that touch it.
        is_partial = len(paths) < len(named)
        command = [sys.executable, "-c", _COMMAND, "check", "--format", "json", "--fail-on", "never"]
        command += ["-e", json.dumps(options.extra_vars)] if options.extra_vars else []
        done = subprocess.run(
            [*command, "--", *([os.curdir] if is_partial else []), *paths],
            env={**os.environ, **collection.app.runtime.environ, "NO_COLOR": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if not done.stdout.startswith("{"):
            raise RuntimeError(" ".join(done.stderr.split()))
        report = json.loads(done.stdout)
        if gaps := sorted({gap["name"] for gap in report["gaps"]}):
            _logger.warning("belfry could not read %s; `belfry check` says why", ", ".join(gaps))
        findings: list[dict[str, Any]] = report["findings"]
        homes = [each.path.resolve() for each in named]
        return [each for each in findings if not is_partial or _touches(each, homes)]

    def _is_wanted(self, finding: dict[str, Any]) -> bool:
        """ansible-lint has no notes, and would fail on one. Each is shown only if `enable_list` names it."""
        tag = f"belfry[{finding['rule']}]"
        if finding["severity"] == "note" and not (self.options and tag in self.options.enable_list):
            return False
        skips = {skip for place in finding["places"] for skip in _skips_of_task(place["file"], place["line"])}
        return skips.isdisjoint((self.id, tag, "skip_ansible_lint"))

    def _match(self, finding: dict[str, Any]) -> MatchError:
        others = "".join(f"; {each['part']}: {each['file']}:{each['line']}" for each in finding["places"][1:])
        return self.create_matcherror(
            finding["message"],
            lineno=max(finding["line"], 1),
            details=finding["help"] + others,
            filename=Lintable(finding["file"]),
            tag=f"belfry[{finding['rule']}]",
        )


def _touches(finding: dict[str, Any], homes: list[Path]) -> bool:
    return any(Path(place["file"]).resolve().is_relative_to(home) for place in finding["places"] for home in homes)


def _skips_of_task(file: str, number: int) -> list[str]:
    """As with ansible-lint's own rules, a `# noqa` on any line of the task counts, and so does its skip tag."""
    try:
        lines = Path(file).read_text(encoding="utf-8-sig", errors="replace").split("\n")[max(number, 1) - 1 :]
    except OSError:
        return []
    own = lines[:1]
    margin = len(own[0]) - len(own[0].lstrip()) if own else 0
    for line in lines[1:]:
        # Stop where a play or block lists its tasks, since a noqa comment there belongs to that task.
        opens_tasks = re.match(r"\s*((pre_|post_)?tasks|handlers|roles|block|rescue|always):\s*(#.*)?$", line)
        if opens_tasks or (line.strip() and len(line) - len(line.lstrip()) <= margin):
            break
        own.append(line)
    skips = [skip for line in own for skip in get_rule_skips_from_line(line, Lintable(file))]
    return skips + [word for line in own for word in re.findall(r"\bskip_ansible_lint\b", line.partition("#")[0])]
