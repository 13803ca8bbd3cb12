"""Lays out a rollout as a timeline, one bar for each host."""

from collections.abc import Mapping
from typing import NamedTuple

from .._trace.digest import HostProgress

# The class that colours a state, and its words.
_LOOKS = {
    "done": ("ran", "done"),
    "failed": ("failed", "failed"),
    "begun": ("lost", "unfinished"),
    "waiting": ("not_notified", "never begun"),
}


class Bar(NamedTuple):
    host: str
    turn: HostProgress
    look: str
    words: str
    # In percent of the rollout's length.
    start: float = 0
    width: float = 0


def bars(turns: Mapping[str, HostProgress]) -> list[Bar]:
    moments = [moment.timestamp() for turn in turns.values() for moment in (turn.began, turn.ended) if moment]
    first, last = min(moments, default=0), max(moments, default=0)
    scale, laid = 99 / max(last - first, 0.001), []
    for host, turn in turns.items():
        bar = Bar(host, turn, *_LOOKS[turn.state])
        if turn.began:
            began, ended = turn.began.timestamp(), turn.ended.timestamp() if turn.ended else last
            bar = bar._replace(start=round((began - first) * scale, 2), width=round(max(1, (ended - began) * scale), 2))
        laid.append(bar)
    return sorted(laid, key=lambda bar: (bar.turn.batch is None, bar.turn.batch, bar.start))
