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
    """CI systems merge the cases of one class and name, whatever their suite."""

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
    # Unlike a run's id, its number is the same in the next build, so CI can follow a case.
    of_run = f" [run {run.number}]" if run.number and run.number > 1 else ""
    suite = ElementTree.Element("testsuite", name=_text(play.graph.name) + of_run, errors="0")
    counts: Counter[str] = Counter()
    for host, timeline in play.timelines.items():
        for number, story in enumerate(timeline):
            name = names.unique(_text(host), _text(story.handler.label) + of_run)
            place = {"file": _text(story.handler.file), "line": str(story.handler.line)}
            case = ElementTree.SubElement(suite, "testcase", place, classname=_text(host), name=name)
            if span := play.spans.get((host, number)):
                case.set("time", f"{span.duration:.3f}")
            if story.status == "started":
                ElementTree.SubElement(case, "system-out").text = _text(f"started: {story.explanation}")
            elif story.status != "ran":
                kind = "failure" if story.is_trouble else "skipped"
                counts[kind] += 1
                verdict = ElementTree.SubElement(case, kind, message=_text(f"{story.status}: {story.explanation}"))
                if story.is_trouble:
                    verdict.set("type", story.reason or story.status)
                    verdict.text = _text(story.advice)
    suite.attrib |= {"tests": str(len(suite)), **{total: str(counts[kind]) for kind, total in _COUNTED.items()}}
    return suite
