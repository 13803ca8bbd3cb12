"""Holds runs to what a role's author expects of their handlers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from .._model.errors import BelfryError
from .._model.near_misses import closest
from .._model.templates import could_render_as
from .._model.text import host_list
from .digest import RunDigest, Story
from .graph import RAN, Node


def _answers(handler: Node, name: str) -> bool:
    return name in (handler.name, handler.label) or (handler.role is not None and name.endswith(f".{handler.label}"))


def _told(story: Story) -> str:
    status = story.status.replace("_", " ")
    return f"`{story.handler.label}` {status}" + (f" ({story.explanation})" if story.explanation else "")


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
        """A `no_log` handler is in the trace under its source text, which also stands for any name that fits it."""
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

    def _timeline(self, host: str, *names: str) -> list[Story]:
        stories = (story for play in self._plays for story in play.timelines.get(host, ()))
        return [story for story in stories if not names or any(_answers(story.handler, name) for name in names)]

    def ran(self, name: str) -> Iterator[tuple[str, str, str]]:
        name = self._stored(name)
        for host in self._hosts_for(name):
            stories = self._timeline(host, name)
            if not any(story.status in RAN for story in stories):
                yield f"`{name}` ran", host, ", ".join(map(_told, stories)) or "nothing notified it"

    def not_ran(self, name: str) -> Iterator[tuple[str, str, str]]:
        name = self._stored(name)
        for host in self._hosts_for(name):
            for story in [story for story in self._timeline(host, name) if story.status in (*RAN, "failed")][:1]:
                causes = ", ".join(f'"{source.name}" ({source.place})' for source, _topic in story.notifiers)
                yield f"`{name}` did not run", host, f"{_told(story)}, notified by {causes}"
            for story in [story for story in self._timeline(host, name) if story.reason == "interrupted"][:1]:
                yield f"`{name}` did not run", host, f"it may have: {_told(story)}"

    def order(self, names: Sequence[str]) -> Iterator[tuple[str, str, str]]:
        names = [self._stored(name) for name in names]
        for host in self._hosts_for(*names):
            ran = [story.handler for story in self._timeline(host, *names) if story.status in RAN]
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
            troubles = [(_told(story), hosts) for story, hosts in play.stories.items() if story.is_trouble]
            troubles += [(f"`{handler.label}` is in doubt", hosts) for (handler, _task), hosts in play.doubts.items()]
            for happened, hosts in troubles:
                yield from (("nothing lost", h, happened) for h in hosts if not self._hosts or h in self._hosts)


def explain(failures: Sequence[tuple[str, str, str]]) -> list[str]:
    grouped = defaultdict(list)
    for expected, host, happened in failures:
        grouped[expected, happened].append(host)
    return [f"expected: {e}; on {host_list(hosts, False)}: {happened}" for (e, happened), hosts in grouped.items()]
