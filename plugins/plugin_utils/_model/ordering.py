"""The records in which rules and features say that one handler runs before another."""

from typing import NamedTuple

from .records import Handler


class Edge(NamedTuple):
    """`first` runs before `then`. `mover` is the one that is moved if they are out of order, and `why` is the cause."""

    first: Handler
    then: Handler
    mover: Handler
    why: str


class Move(NamedTuple):
    handler: Handler
    direction: str
    other: Handler
    why: str
