"""Runs as JUnit XML: a suite for each play, and a case for each outcome on each host."""

import re
from collections import Counter
from collections.abc import Sequence
from xml.etree import ElementTree

from .._model.text import printable
from .._trace.digest import PlayDigest, RunDigest

_COUNTED = {"failure": "failures", "skipped": "skipped"}


def _text(text: str) -> str:
    return re.sub("[\ufffe\uffff]", "\ufffd", printable(text))


class _Names:
    """Numbers repeated names, since CI systems merge cases of the same class and name, even across suites."""

    def __init__(self) -> None:
        self._seen: Counter[tuple[str, str]] = Counter()

    def unique(self, host: str, name: str) -> str:
        self._seen[host, name] += 1
        return name if (count := self._seen[host, name]) == 1 else self.unique(host, f"{name} ({count})")


def junit(runs: Sequence[RunDigest]) -> str:
    root = ElementTree.Element("testsuites", name="belfry.handlers")
    names = _Names()
    root.extend(_suite(run, play, names) for run in runs for play in run.plays)
    for total in ("tests", *_COUNTED.values()):
        root.set(total, str(sum(int(suite.attrib[total]) for suite in root)))
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, encoding="unicode") + "\n"


def _suite(run: RunDigest, play: PlayDigest, names: _Names) -> ElementTree.Element:
    # Use the run's number and not its id, so that a case has the same name in the next build.
    of_run = f" [run {run.number}]" if run.number and run.number > 1 else ""
    suite = ElementTree.Element("testsuite", name=_text(play.graph.name) + of_run, errors="0")
    counts: Counter[str] = Counter()
    for host, timeline in play.timelines.items():
        for number, summary in enumerate(timeline):
            name = names.unique(_text(host), _text(summary.handler.label) + of_run)
            place = {"file": _text(summary.handler.file), "line": str(summary.handler.line)}
            case = ElementTree.SubElement(suite, "testcase", place, classname=_text(host), name=name)
            if span := play.spans.get((host, number)):
                case.set("time", f"{span.duration:.3f}")
            if summary.status == "started":
                ElementTree.SubElement(case, "system-out").text = _text(f"started: {summary.explanation}")
            elif summary.status != "ran":
                kind = "failure" if summary.is_trouble else "skipped"
                counts[kind] += 1
                verdict = ElementTree.SubElement(case, kind, message=_text(f"{summary.status}: {summary.explanation}"))
                if summary.is_trouble:
                    verdict.set("type", summary.reason or summary.status)
                    verdict.text = _text(summary.advice)
    suite.attrib |= {"tests": str(len(suite)), **{total: str(counts[kind]) for kind, total in _COUNTED.items()}}
    return suite
