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


def junit(runs: Sequence[RunDigest]) -> str:
    root = ElementTree.Element("testsuites", name="belfry.handlers")
    root.extend(_suite(play) for run in runs for play in run.plays)
    for total in ("tests", *_COUNTED.values()):
        root.set(total, str(sum(int(suite.attrib[total]) for suite in root)))
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, encoding="unicode") + "\n"


def _suite(play: PlayDigest) -> ElementTree.Element:
    suite = ElementTree.Element("testsuite", name=_text(play.graph.name), errors="0")
    counts: Counter[str] = Counter()
    for host, timeline in play.timelines.items():
        seen: Counter[str] = Counter()
        for story in timeline:
            # CI systems merge cases of one name.
            seen[label := _text(story.handler.label)] += 1
            name = label if seen[label] == 1 else f"{label} ({seen[label]})"
            place = {"file": _text(story.handler.file), "line": str(story.handler.line)}
            case = ElementTree.SubElement(suite, "testcase", place, classname=_text(host), name=name)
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
