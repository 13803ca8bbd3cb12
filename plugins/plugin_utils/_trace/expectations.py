"""The assertions of `verify`. Each yields its failures: what was expected, the host, and what happened."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from .._model.errors import BelfryError
from .._model.near_misses import closest
from .._model.templates import could_render_as
from .._model.text import host_list
from .digest import OutcomeSummary, RunDigest
from .graph import RAN, Node


def _answers(handler: Node, name: str) -> bool:
    return name in (handler.name, handler.label) or (handler.role is not None and name.endswith(f".{handler.label}"))


def _described(summary: OutcomeSummary) -> str:
    status = summary.status.replace("_", " ")
    return f"`{summary.handler.label}` {status}" + (f" ({summary.explanation})" if summary.explanation else "")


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

    def ran(self, name: str) -> Iterator[tuple[str, str, str]]:
        name = self._stored(name)
        for host in self._hosts_for(name):
            summaries = self._timeline(host, name)
            if not any(summary.status in RAN for summary in summaries):
                yield f"`{name}` ran", host, ", ".join(map(_described, summaries)) or "nothing notified it"

    def not_ran(self, name: str) -> Iterator[tuple[str, str, str]]:
        name = self._stored(name)
        for host in self._hosts_for(name):
            for summary in [summary for summary in self._timeline(host, name) if summary.status in (*RAN, "failed")][
                :1
            ]:
                causes = ", ".join(f'"{source.name}" ({source.place})' for source, _topic in summary.notifiers)
                yield f"`{name}` did not run", host, f"{_described(summary)}, notified by {causes}"
            for summary in [summary for summary in self._timeline(host, name) if summary.reason == "interrupted"][:1]:
                yield f"`{name}` did not run", host, f"it may have: {_described(summary)}"

    def order(self, names: Sequence[str]) -> Iterator[tuple[str, str, str]]:
        names = [self._stored(name) for name in names]
        for host in self._hosts_for(*names):
            ran = [summary.handler for summary in self._timeline(host, *names) if summary.status in RAN]
            # Each must have run, and none before those listed ahead of it had.
            reached = 0
            for handler in ran:
                if reached < len(names) and _answers(handler, names[reached]):
                    reached += 1
                elif not any(_answers(handler, name) for name in names[:reached]):
                    break
            if reached < len(names):
                happened = ", ".join(f"`{handler.label}`" for handler in ran) or "none of them ran"
                yield "the order " + ", ".join(f"`{name}`" for name in names), host, happened

    def nothing_lost(self) -> Iterator[tuple[str, str, str]]:
        for play in self._plays:
            troubles = [(_described(summary), hosts) for summary, hosts in play.summaries.items() if summary.is_trouble]
            troubles += [(f"`{handler.label}` is in doubt", hosts) for (handler, _task), hosts in play.doubts.items()]
            for happened, hosts in troubles:
                yield from (("nothing lost", h, happened) for h in hosts if not self._hosts or h in self._hosts)


def explain(failures: Sequence[tuple[str, str, str]]) -> list[str]:
    grouped = defaultdict(list)
    for expected, host, happened in failures:
        grouped[expected, happened].append(host)
    return [f"expected: {e}; on {host_list(hosts, False)}: {happened}" for (e, happened), hosts in grouped.items()]
