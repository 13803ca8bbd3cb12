"""Keeps a rolling handler from running where its size cannot be honoured, whichever of our plugins are enabled."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NoReturn

from .._ansible.following.core_play import CorePlay
from .._ansible.following.follower import Follower
from .._features.rolling.declared import may_roll, mentions_rolling
from .._model import events
from .._model.reasons import Reason, reason
from .._model.records import Step
from .._output.reasons import placed, sentence

if TYPE_CHECKING:
    from .._features.rolling.sizes import SizeReader


class RollingWatch:
    def __init__(self, follower: Follower, stop: Callable[[str, int], NoReturn]) -> None:
        self._follower, self._stop = follower, stop
        self._sizes: SizeReader | None = None
        # A rollout is unfinished, which core may not count as a failure.
        self.has_halted = False

    def refuse_ahead(self, event: events.Event) -> None:
        """Our strategies refuse for themselves."""
        if isinstance(event, events.RunStarted):
            plays, code = [play for play in event.outlines if play.unreached != "no_host"], "rolling_run_refused"
        elif isinstance(event, events.PlayStarted):
            plays, code = [event.play.outline], "rolling_play_refused"
        else:
            return
        for play in filter(mentions_rolling, plays):
            from .._features.rolling.obstacles import first_obstacle

            if not play.has_our_strategy and (obstacle := first_obstacle(play, "defined")):
                self._stop(sentence(reason(code, obstacle=placed(obstacle.why, obstacle.place))), 2)

    def hear(self, event: events.Event) -> None:
        followed = self._follower.followed
        match event:
            case events.RolloutHalted():
                self.has_halted |= event.fails_the_run
            case events.Outcome(reason="rollout_halted"):
                self.has_halted = True
            case events.StepAnnounced() if followed:
                self._refuse_a_misplaced_size(event.step, followed.play)
            case events.StepFinished() if followed and event.result.sets_variables:
                if any("belfry_serial" in layer for layer in followed.play.set_by_tasks(event.host)):
                    self._stop(sentence(reason("size_not_on_a_handler", place=event.step.place)), 2)
            case events.PlayStarted() | events.HandlersLoaded() if followed:
                if self._sizes is None and any(map(may_roll, followed.play.table.handlers)):
                    from .._ansible.following.sizes import SizeRenderer
                    from .._features.rolling.sizes import SizeReader

                    render = SizeRenderer(followed.play).render
                    self._sizes = SizeReader(followed.play, followed.tracker, render, self._report)
            case events.PlayEnded():
                self._sizes = None
        if self._sizes:
            self._sizes.hear(event)

    def _refuse_a_misplaced_size(self, step: Step, play: CorePlay) -> None:
        """An include has revealed it, and core is about to run the step on every host."""
        for problem in step.declared.rolling_problems if step.declared.problems and step not in play.table.rank else ():
            why = reason("size_misplaced", problem=problem.message, place=step.place, help=problem.help)
            self._stop(sentence(why), 2)
        is_around = step.notify and not step.in_handlers and play.is_under(step, "belfry_serial")
        if is_around or "belfry_serial" in step.facts or play.role_sets(step, "belfry_serial"):
            self._stop(sentence(reason("size_not_on_a_handler", place=step.place)), 2)

    def _report(self, why: Reason) -> None:
        self.has_halted = True
        self._follower.terminal.error(sentence(why))
