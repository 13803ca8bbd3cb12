"""The assertions of `verify`. Each yields its failures, which `_output/verify.py` puts into words."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from .._model.errors import BelfryError
from .._model.near_misses import closest
from .._model.templates import could_render_as
from .._model.text import host_list
from .digest import OutcomeSummary, RunDigest
from .graph import RAN, Node


def _answers(handler: Node, name: str) -> bool:
    return name in (handler.name, handler.label) or (handler.role is not None and name.endswith(f".{handler.label}"))


class Failure(NamedTuple):
    code: Literal["did_not_run", "ran", "may_have_run", "other_order", "lost", "in_doubt"]
    # The handlers that the assertion names, or the one that is in doubt.
    names: Sequence[str]
    host: str
    # The outcomes that contradict it.
    outcomes: Sequence[OutcomeSummary] = ()


class Expectations:
    def __init__(self, runs: Sequence[RunDigest], hosts: Sequence[str]) -> None:
        self._plays = [play for run in runs for play in run.plays]
        self._hosts = hosts
        if not self._plays:
            raise BelfryError("the trace holds no play, so there is nothing to verify")
        known = {host for play in self._plays for host in play.hosts}
        if unknown := [host for host in hosts if host not in known]:
            raise BelfryError(f"no play ran on {', '.join(unknown)}; the trace has {host_list(list(known), False)}")

    def _stored(self, name: str) -> str:
        """The name under which the trace has this handler. For a `no_log` handler that is its unrendered template."""
        if any(_answers(handler, name) for play in self._plays for handler in play.defined):
            return name
        texts = {text for play in self._plays for handler in play.hidden for text in (handler.name, handler.label)}
        fitting = sorted(text for text in texts if could_render_as(text, name) and (" : " in text) == (" : " in name))
        if len(fitting) > 1:
            raise BelfryError(f"a name fits several `no_log` handlers; give one of {', '.join(fitting)} as `!unsafe`")
        return fitting[0] if fitting else name

    def _hosts_for(self, *names: str) -> list[str]:
        """The given hosts, or else those of the plays that define these handlers."""
        hosts: dict[str, None] = {}
        for name in names:
            plays = [play for play in self._plays if any(_answers(handler, name) for handler in play.defined)]
            if not plays:
                close = closest(name, {h.name for play in self._plays for h in play.defined})
                raise BelfryError(
                    f"no play defined a handler `{name}`" + (f"; did you mean `{close}`?" if close else "")
                )
            hosts |= {host: None for play in plays for host in play.hosts}
        return list(self._hosts or hosts)

    def _timeline(self, host: str, *names: str) -> list[OutcomeSummary]:
        summaries = (summary for play in self._plays for summary in play.timelines.get(host, ()))
        return [summary for summary in summaries if not names or any(_answers(summary.handler, name) for name in names)]

    def ran(self, name: str) -> Iterator[Failure]:
        name = self._stored(name)
        for host in self._hosts_for(name):
            summaries = self._timeline(host, name)
            if not any(summary.status in RAN for summary in summaries):
                yield Failure("did_not_run", [name], host, summaries)

    def not_ran(self, name: str) -> Iterator[Failure]:
        name = self._stored(name)
        for host in self._hosts_for(name):
            summaries = self._timeline(host, name)
            if ran := [summary for summary in summaries if summary.status in (*RAN, "failed")]:
                yield Failure("ran", [name], host, ran[:1])
            if cut_off := [summary for summary in summaries if summary.reason == "interrupted"]:
                yield Failure("may_have_run", [name], host, cut_off[:1])

    def order(self, names: Sequence[str]) -> Iterator[Failure]:
        names = [self._stored(name) for name in names]
        for host in self._hosts_for(*names):
            ran = [summary for summary in self._timeline(host, *names) if summary.status in RAN]
            # Each must have run, and none before those listed ahead of it had.
            reached = 0
            for handler in (summary.handler for summary in ran):
                if reached < len(names) and _answers(handler, names[reached]):
                    reached += 1
                elif not any(_answers(handler, name) for name in names[:reached]):
                    break
            if reached < len(names):
                yield Failure("other_order", names, host, ran)

    def nothing_lost(self) -> Iterator[Failure]:
        for play in self._plays:
            troubles = ((summary, hosts) for summary, hosts in play.summaries.items() if summary.is_trouble)
            found = [Failure("lost", (), host, [summary]) for summary, hosts in troubles for host in hosts]
            for (handler, _task), hosts in play.doubts.items():
                found += [Failure("in_doubt", [handler.label], host) for host in hosts]
            yield from (each for each in found if not self._hosts or each.host in self._hosts)
