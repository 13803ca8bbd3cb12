"""A rule's proposal for a fix, and what the fix needs to know of each play that shares its file."""

import os
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from ..._model.findings import Finding
from ..._model.records import Handler, Place, Step
from ..view import PlayView
from .source import Source, Splice

real_path = cache(os.path.realpath)
# Opens the file in which a step is written.
Opener = Callable[[Step], Source]


def spot(step: Step) -> Place:
    """Where the step is written, whichever link led there."""
    return Place(real_path(step.place.file), step.place.line)


def handler_in(finding: Finding, part: str) -> Handler | None:
    """The handler that plays this part in the finding."""
    step = step_in(finding, part)
    return step if isinstance(step, Handler) else None


def step_in(finding: Finding, part: str) -> Step | None:
    return next((each.step for each in finding.mentions if each.part == part), None)


class Notifier(NamedTuple):
    step: Step
    # By each entry of its `notify`: the handlers that answer, and whether they do so by `listen`.
    answers: dict[str, list[tuple[Handler, bool]]]
    # Those handlers, and all that they may notify in turn.
    reached: list[Handler]


class PlayUse:
    """How one play uses its handlers. It is far smaller than the play, so it can be kept for every play."""

    def __init__(self, view: PlayView) -> None:
        self.notifiers = []
        for sender in view.senders:
            if sender.within is None or sender.within.definition in view.triggers:
                answers: dict[str, list[tuple[Handler, bool]]] = {}
                for text, match in sender.matches():
                    answers.setdefault(text, []).append((match.handler, match.by == "listen"))
                self.notifiers.append(Notifier(sender.step, answers, sender.chain()))

    def copies_of(self, handler: Handler) -> list[Handler]:
        """The handler as this play has loaded it. Empty if nothing here notifies it."""
        place = spot(handler)
        return [each for notifier in self.notifiers for each in notifier.reached if spot(each) == place]


class Fix(NamedTuple):
    # What it does, in the imperative. Plays that propose the same words for the same step agree on the fix.
    description: str
    step: Step
    edit: Callable[[Opener], Splice]
    # Whether it is harmless in a play that has not proposed it.
    suits: Callable[[PlayUse], bool]
