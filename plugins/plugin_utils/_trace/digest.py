"""Folds a trace's events into runs and plays, in which hosts with the same outcome share one record."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import NamedTuple

from .._model.errors import BelfryError
from .._model.reasons import Wording, reason, unworded
from .encoding import Data
from .graph import TROUBLE, Graph, Link, Node, cancelling, topic_of

# A longer duration is ignored. Python reads `Infinity` and huge numbers from JSON.
_LONGEST = 10**9


class OutcomeSummary(NamedTuple):
    """What became of a handler, without the host and the times, so that hosts can share it."""

    handler: Node
    status: str
    reason: str | None
    explanation: str
    advice: str
    notifiers: tuple[tuple[Node, str], ...]
    # The flush's number and name, if the handler was reached in one.
    flush: tuple[int, str] | None

    @property
    def is_trouble(self) -> bool:
        return self.status in TROUBLE


class Span(NamedTuple):
    """When a handler began on a host, and the seconds that it took."""

    host: str
    began: datetime
    duration: float


@dataclass
class HostProgress:
    """One host's way through a rollout."""

    state: str = "waiting"
    batch: int | None = None
    began: datetime | None = None
    ended: datetime | None = None
    failed_at: str = ""


def _moment(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text).astimezone(timezone.utc)
    except (ValueError, OverflowError):
        return None


def _span(outcome: Data) -> Span | None:
    began, duration = _moment(outcome.get("began", "")), outcome.get("duration", -1)
    return Span(outcome["host"], began, duration) if began and 0 <= duration < _LONGEST else None


def _node(data: Data, key: str) -> Node:
    return Node(data[key], data.get("role"), data["file"], data["line"])


def _source(notifier: Data) -> Node:
    return _node(notifier["from_handler"], "handler") if "from_handler" in notifier else _node(notifier, "task")


def _topic(notifier: Data) -> str:
    has_payload = bool(notifier.get("payloads") or notifier.get("hidden_payloads"))
    return topic_of(notifier["notification"], has_payload, notifier.get("pattern", ""))


def _flush(flush: Data | None) -> tuple[int, str] | None:
    if not flush:
        return None
    return flush[
        "number"
    ], f"{flush['kind']} at {flush['file']}:{flush.get('line')}" if "file" in flush else f"after {flush['kind']}"


@dataclass
class PlayDigest:
    graph: Graph
    hosts: dict[str, None] = field(default_factory=dict)
    defined: set[Node] = field(default_factory=set)
    # The `no_log` handlers, whose names are stored unrendered.
    hidden: set[Node] = field(default_factory=set)
    summaries: dict[OutcomeSummary, list[str]] = field(default_factory=lambda: defaultdict(list))
    timelines: dict[str, list[OutcomeSummary]] = field(default_factory=lambda: defaultdict(list))
    # By host and place in its timeline. Times differ between hosts, so they are no part of a summary.
    spans: dict[tuple[str, int], Span] = field(default_factory=dict)
    doubts: dict[tuple[Node, Node], list[str]] = field(default_factory=lambda: defaultdict(list))
    # Each host's progress, by the rollout's number and name.
    rollouts: dict[tuple[int, str], dict[str, HostProgress]] = field(default_factory=lambda: defaultdict(dict))
    # By host, the notifications with no outcome yet. True if only a `before` timing caused it.
    _pending: dict[str, dict[Link, bool]] = field(default_factory=lambda: defaultdict(dict))
    _shared: dict[OutcomeSummary, OutcomeSummary] = field(default_factory=dict)

    def add(self, event: Data) -> None:
        kind = event["event"]
        if kind == "handlers":
            self.defined.update(_node(handler, "handler") for handler in event["handlers"])
            self.hidden.update(_node(each, "handler") for each in event["handlers"] if each.get("name_hidden"))
        elif kind == "notification":
            self._notified(event)
        elif kind == "ask":
            topic = topic_of(event["notification"], pattern=event["pattern"])
            self.graph.links[Link(_node(event, "task"), topic, None)] = None
        elif kind == "rollout":
            turn = self.rollouts[event["number"], event["name"]].setdefault(event["host"], HostProgress())
            turn.state, turn.batch, moment = event["state"], event.get("batch"), _moment(event.get("time", ""))
            turn.began, turn.ended = (moment, None) if turn.state == "begun" else (turn.began, turn.began and moment)
            turn.failed_at = event.get("at", {}).get("task", "")
        elif kind == "doubt":
            for handler in event["handlers"]:
                self.doubts[_node(handler, "handler"), _node(event, "task")].append(event["host"])
        elif kind == "outcome":
            notifiers = tuple(dict.fromkeys((_source(each), _topic(each)) for each in event["notifiers"]))
            words = str(event.get("explanation", event["reason"] or "")), event.get("advice", "")
            handler, flush = _node(event, "handler"), _flush(event.get("flush"))
            if event["reason"] == "cancelled" and {"task", "file", "line"} <= event.get("cause", {}).keys():
                self.graph.links[Link(_node(event["cause"], "task"), cancelling(handler.name), handler)] = None
            if span := _span(event):
                self.spans[span.host, len(self.timelines[span.host])] = span
            self._add_outcome(
                event["host"], OutcomeSummary(handler, event["status"], event["reason"], *words, notifiers, flush)
            )

    def _notified(self, event: Data) -> None:
        source, topic, pending = _source(event), _topic(event), self._pending[event["host"]]
        for link in [link for link in pending if link[:2] == (source, topic)] if event.get("again") else ():
            del pending[link]
        links = [Link(source, topic, _node(handler, "handler")) for handler in event["resolved"]]
        causes = {before for link, before in pending.items() if link.handler == source}
        pending |= dict.fromkeys(links, event.get("timing") == "before" or causes == {True})
        self.graph.links |= dict.fromkeys(links or [Link(source, topic, None)])

    def _add_outcome(self, host: str, summary: OutcomeSummary) -> None:
        if summary not in self._shared:
            self._shared[summary] = summary
            self.defined.add(summary.handler)
            self.graph.links |= dict.fromkeys(Link(*notifier, summary.handler) for notifier in summary.notifiers)
        self.hosts[host] = None
        self.summaries[summary].append(host)
        self.timelines[host].append(self._shared[summary])
        self.graph.outcomes[summary.handler][summary.status] += 1
        if pending := self._pending.get(host):
            for notifier in summary.notifiers:
                pending.pop(Link(*notifier, summary.handler), None)

    def end_batch(self) -> None:
        self._pending = defaultdict(dict)

    def cut_short(self, word: Wording) -> None:
        """Adds the outcomes that a killed run could not write."""
        pending, self._pending = self._pending, defaultdict(dict)
        for host, links in pending.items():
            by_handler = defaultdict(list)
            for source, topic, handler in links:
                if handler:
                    by_handler[handler].append((source, topic))
            for handler, notifiers in by_handler.items():
                is_before = all(links[Link(*each, handler)] for each in notifiers)
                words = word(reason("trace_ends_before_its_task" if is_before else "trace_ends"))
                self._add_outcome(host, OutcomeSummary(handler, "lost", "interrupted", *words, tuple(notifiers), None))

    def spans_by_summary(self) -> dict[OutcomeSummary, list[Span]]:
        spans = defaultdict(list)
        for (host, place), span in self.spans.items():
            spans[self.timelines[host][place]].append(span)
        return spans

    def flush_orders(self) -> dict[str, dict[tuple[OutcomeSummary, ...], list[str]]]:
        """For each flush, the different orders that hosts had in it."""
        orders: dict[str, dict[tuple[OutcomeSummary, ...], list[str]]] = defaultdict(lambda: defaultdict(list))
        for host, timeline in self.timelines.items():
            flushes = defaultdict(list)
            for summary in timeline:
                if summary.flush:
                    flushes[summary.flush].append(
                        OutcomeSummary(summary.handler, summary.status, None, "", "", (), None)
                    )
            for (_number, name), order in flushes.items():
                orders[name][tuple(order)].append(host)
        return orders


@dataclass
class RunDigest:
    id: str
    playbook: str = ""
    time: str = ""
    duration: float | None = None
    # Its place among the trace's runs that have handlers, from 1.
    number: int | None = None
    check_mode: bool = False
    # `finished`, `refused`, `interrupted` or `cut short`.
    ending: str = "cut short"
    plays: list[PlayDigest] = field(default_factory=list)
    findings: list[Data] = field(default_factory=list)

    def add(self, event: Data) -> None:
        kind = event["event"]
        if kind == "run":
            self.playbook, self.time, self.check_mode = event["playbook"], event["time"], event["check_mode"]
        elif kind == "run_end":
            self.ending = "refused" if event["refused"] else "interrupted" if event["interrupted"] else "finished"
            if (began := _moment(self.time)) and (ended := _moment(event["time"])):
                self.duration = max(0.0, (ended - began).total_seconds())
        elif kind == "finding":
            self.findings.append(event)
        elif "play" in event:
            new = event["batch"] == 1 if kind == "play" else self.plays and self.plays[-1].graph.name != event["play"]
            if new or not self.plays:
                self.plays.append(PlayDigest(Graph(event["play"])))
            if kind == "play":
                self.plays[-1].hosts |= dict.fromkeys(event["hosts"])
            elif kind == "play_end":
                self.plays[-1].end_batch()
            self.plays[-1].add(event)

    @property
    def has_handlers(self) -> bool:
        return any(play.defined for play in self.plays)

    @property
    def has_notified(self) -> bool:
        return any(
            play.doubts or any(summary.status != "not_notified" for summary in play.summaries) for play in self.plays
        )


def digest(events: Iterable[Data], word: Wording = unworded) -> list[RunDigest]:
    runs: dict[str, RunDigest] = {}
    for event in events:
        if event["run"] not in runs:
            runs[event["run"]] = RunDigest(event["run"])
        runs[event["run"]].add(event)
    for run in runs.values():
        if run.plays and run.ending == "cut short":
            run.plays[-1].cut_short(word)
    for number, run in enumerate((run for run in runs.values() if run.has_handlers), 1):
        run.number = number
    return list(runs.values())


def select_runs(runs: list[RunDigest], wanted: str) -> list[RunDigest]:
    """`all`, `first`, `last`, `last_notified`, an id, or a number from 1 or -1. Only runs with handlers are counted."""
    if wanted == "all":
        return runs
    if by_id := [run for run in runs if run.id == wanted]:
        return by_id
    counted = [run for run in runs if run.has_handlers]
    if wanted == "last_notified" and counted:
        # Only the last playbook counts, so that molecule's `prepare` is never taken for the converge.
        notified = [run for run in counted if run.playbook == counted[-1].playbook and run.has_notified]
        return (notified or counted)[-1:]
    number = {"first": "1", "last": "-1"}.get(wanted, wanted)
    if not number.removeprefix("-").isdecimal() or not 0 < abs(int(number)) <= len(counted):
        hint = ". `last_notified` finds a converge, whether or not it was run again" if wanted == "-2" else ""
        raise BelfryError(f"the trace has no run `{wanted}`; it has {len(counted)} with handlers{hint}")
    return [counted[int(number) - (int(number) > 0)]]
