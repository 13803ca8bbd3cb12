"""Builds each run from the parts that are enabled, and says what the failure of each part costs."""

from __future__ import annotations

import sys
import traceback
from functools import cache, partial
from typing import TYPE_CHECKING, NoReturn

from .._ansible import environment
from .._ansible.compat import CORE_VERSION, mask_secrets
from .._ansible.following.follower import Follower
from .._ansible.reading.places import shown_path
from .._ansible.steering.arming import carry_out
from .._ansible.steering.notifications import NotificationSteering
from .._ansible.terminal import Terminal
from .._model.dispatch import Dispatcher, Guard
from .._model.errors import BelfryError
from .._model.events import Emit, Event, PlayStarted, RunEnded, RunStarted
from .._model.options import PLAY_OPTIONS, TRACE_OPTIONS
from .._model.reasons import reason
from .._model.text import Line
from .._output import explanations
from .._output.live_lines import LiveLines
from .._output.reasons import cause_and_advice, sentence
from .._output.recap import Recap
from .._output.rollouts import RolloutRecap
from .._output.rows import table
from .._output.scope import misplaced_scope
from .._trace.unread_facts import FlagWatch
from .commands import commands_for_user
from .finding_display import FindingDisplay
from .hindsight import Hindsight
from .hold_refusals import HoldRefusals
from .holds import HoldWatch
from .host_watch import HostWatch
from .rolling import RollingWatch

# Core compiles our modules anew in every run, so a part is imported only where it is enabled.
if TYPE_CHECKING:
    from .._check.review import Review
    from .._trace.writer import TraceWriter
    from .ledger_listener import LedgerListener


def _said(code: str, **fields: object) -> str:
    return sentence(reason(code, **fields))


class Session:
    """One `ansible-playbook` process. Each playbook that it is given is a run."""

    def __init__(self) -> None:
        self.options = environment.configured_options()
        self._terminal, self._dispatcher = Terminal(), Dispatcher()
        self.follower = Follower(self._dispatcher, self._terminal, self)
        self.steering_guard = Guard(self._lose_steering)
        self._ledger_guard = Guard(self._lose_ledger)
        self._notifications_guard = Guard(self._lose_notifications)
        self._notifications: NotificationSteering | None = None
        self._enabled: set[str] = set()
        self._listeners: list[Emit] = []
        self._ledger: LedgerListener | None = None
        self._writer: TraceWriter | None = None
        self._review: Review | None = None
        self._has_our_strategy = False
        self._folder = ""
        self._hold_refusals = HoldRefusals(self.follower, self._stop)
        self._holds = HoldWatch(self.follower, self._hold_refusals)
        self._rolling = RollingWatch(self.follower, self._stop)

    def enable(self, part: str) -> Follower:
        self._enabled.add(part)
        return self.follower

    def is_tracing(self) -> bool:
        return "trace" in self._enabled

    def _listen(self, hear: Emit, guard: Guard | str) -> None:
        """With a name in place of a guard, the listener's failure costs a warning."""
        self._listeners.append(hear)
        self._dispatcher.add(hear, Guard(partial(self._warn, guard)) if isinstance(guard, str) else guard)

    def prepare_run(self, playbook_folder: str) -> None:
        self._dispatcher.remove(*self._listeners)
        self._folder, self._listeners, self._review = playbook_folder, [], None
        terminal, tracing = self._terminal, "trace" in self._enabled
        environment.warn_of_unknown_keys()
        if "ledger" in self._enabled and not self._ledger and not self._ledger_guard.failed:
            self._hold_refusals.obstacle = reason("hold_cannot_be_recorded")
            with self._dispatcher.guarded(self._ledger_guard):
                from .ledger_listener import LedgerListener

                self._ledger = LedgerListener(self.options, self.follower, self._holds)
        # Ahead of the trace and the recap, which end with the run.
        self._listen(FlagWatch(self._dispatcher.emit).hear, "following facts that handlers set")
        self._listen(Hindsight(self.options, playbook_folder, self._dispatcher.emit).hear, "explaining failures")
        findings = FindingDisplay(terminal, self.options.fail_on, tracing)
        if tracing:
            with self._dispatcher.guarded(Guard(partial(self._warn, "the trace"))):
                self._add_trace(findings)
        recap = Recap(terminal.verbose)
        self._listen(LiveLines(terminal.show, tracing and terminal.verbose).hear, "the lines shown during a play")
        self._listen(findings.hear, "showing findings")
        self._listen(self._rolling.refuse_ahead, self._notifications_guard)
        self._listen(self._check_requests, self._notifications_guard)
        self._listen(self._check_payloads, self._notifications_guard)
        self._notifications = self._notifications or NotificationSteering(
            self.follower, self._notifications_guard, bool(self._ledger)
        )
        self._listen(self._notifications.hear, self._notifications_guard)
        self._hold_refusals.folder = playbook_folder
        self._listen(self._holds.hear, self._ledger_guard if self._ledger else "checking `belfry_hold`")
        if self._ledger:
            self._listen(self._check_scope, self._ledger_guard)
            self._listen(self._carry_out, self._ledger_guard)
            self._listen(self._ledger.hear, self._ledger_guard)
        # After the ledger, so that a held handler is no longer pending.
        self._listen(self._rolling.hear, self._notifications_guard)
        if self.options.ask_hosts:
            self._listen(HostWatch(self.follower, self._ledger).hear, "asking the hosts")
        if tracing:
            self._add_review()
        self._listen(partial(self._recap, recap, RolloutRecap(terminal.verbose)), "the recap")

    def _add_trace(self, findings: FindingDisplay) -> None:
        from .._trace.history import History
        from .._trace.recurrence import Recurrence
        from .._trace.writer import TraceWriter

        scope = environment.scope(self.options, lambda: self.follower.inventory).name
        if self._writer is None:
            for problem in self.options.problems_with(*TRACE_OPTIONS):
                self._terminal.warn(problem)
            about = {"ansible_core": CORE_VERSION, "scope": scope}
            explain = partial(explanations.for_the_trace, has_ledger=bool(self._ledger))
            self._writer = TraceWriter(self.options, about, mask_secrets, self._terminal.warn, explain)
        history = History(self.options, scope)
        findings.warnings_before = history.last_findings
        self._listen(Recurrence(history, self._dispatcher.emit).hear, "comparing with earlier traces")
        self._listen(self._writer.hear, "the trace")

    def _add_review(self, *missed: Event) -> None:
        # A strategy refuses by the review's findings, so the two fail together.
        with self._dispatcher.guarded(self.steering_guard):
            from .._check.baseline import Baseline, load_baseline
            from .._check.checker import Checker, unknown_rules
            from .._check.review import Review

            errors = self.options.problems_with(*PLAY_OPTIONS, "baseline")
            try:
                baseline = load_baseline(self.options.baseline, self._folder)
            except BelfryError as error:
                baseline, errors = Baseline(), [*errors, str(error)]
            for problem in (*errors, *unknown_rules(self.options)):
                self._terminal.warn(problem)
            self._review = Review(
                Checker(self.options, baseline, for_run=True, word=cause_and_advice), self._dispatcher.emit, errors
            )
            self._listen(self._review.hear, self.steering_guard)
            for event in missed:
                self._review.hear(event)

    def review_for_steering(self) -> Review | None:
        """None where the play is not being followed."""
        self._has_our_strategy, followed = True, self.follower.followed
        if followed and self._review is None and not self.steering_guard.failed:
            self._add_review(RunStarted("", "", False, self.follower.outlines), PlayStarted(followed.play))
        return self._review if followed else None

    def _check_requests(self, event: Event) -> None:
        if isinstance(event, RunStarted) and any(play.may_declare("belfry_notify") for play in event.outlines):
            from .._features.notify_hosts.obstacles import obstacles_in

            for why in obstacles_in(event.outlines, bool(self._ledger), "ledger" in self._enabled):
                self._stop(_said("refused_at_the_start", why=sentence(why)), 2)

    def _check_payloads(self, event: Event) -> None:
        for play in event.outlines if isinstance(event, RunStarted) else ():
            if (self._ledger or play.has_our_strategy) and play.may_declare("belfry_payload"):
                from .._features.payloads.misplaced import misplaced_payloads

                for why in misplaced_payloads(play):
                    self._stop(_said("refused_at_the_start", why=sentence(why)), 2)

    def _check_scope(self, event: Event) -> None:
        if not isinstance(event, RunStarted):
            return
        scope = environment.scope(self.options, lambda: self.follower.inventory).name
        for name, where in (each for play in event.outlines for each in play.scopes.items() if each[0] != scope):
            self._stop(misplaced_scope(name, where, scope), 2)

    def _stop(self, why: str, code: int) -> NoReturn:
        self._terminal.error(why)
        self.follower.refused = True
        # Core would turn any exception into a warning.
        sys.exit(code)

    def _carry_out(self, event: Event) -> None:
        if self.follower.followed:
            carry_out(self.follower.followed, event)

    def _recap(self, recap: Recap, rollouts: RolloutRecap, event: Event) -> None:
        recap.hear(event)
        rollouts.hear(event)
        if not isinstance(event, RunEnded):
            return
        terminal, tracing = self._terminal, "trace" in self._enabled
        ledger = None if self._ledger_guard.failed else self._ledger
        debts, closing = ledger.closing(tracing, recap.failed_host) if ledger else ([], [])
        rolled = rollouts.lines()
        if debts or closing or rolled or (tracing and not recap.is_quiet):
            commands = commands_for_user() if debts else None
            told = recap.lines(debts, commands) if tracing else table(debts, terminal.verbose, commands)
            lines = [terminal.banner("HANDLER RECAP"), *told, *rolled, *closing]
            if self._writer and self._writer.path:
                lines.append(Line(f"trace: {shown_path(self._writer.path)}"))
            terminal.show([*lines, Line("")])
        elif tracing:
            terminal.show([recap.one_line(event.refused, event.interrupted)])

    def _explain(self, error: Exception) -> str:
        if isinstance(error, BelfryError):
            return str(error)
        self._terminal.debug("".join(traceback.format_exception(error)))
        return f"{type(error).__name__}: {error}"

    def _warn(self, part: str, error: Exception) -> None:
        self._terminal.warn(_said("part_failed", part=part, error=self._explain(error)))

    def lose_track(self, error: Exception) -> None:
        self._terminal.warn(_said("lost_track", error=self._explain(error)))
        lost = BelfryError("this run can no longer be followed")
        if "ledger" in self._enabled:
            self._ledger_guard.trip(lost)
        self.steering_guard.trip(lost)

    def _lose_notifications(self, error: Exception) -> None:
        """Whoever has promised payloads and cancelling cannot go on without them."""
        if self._ledger:
            self._ledger_guard.trip(error)
        self.steering_guard.trip(error)

    def _lose_steering(self, error: Exception) -> None:
        if not self.follower.guard.failed:
            self._warn("checking and steering", error)

    def _lose_ledger(self, error: Exception) -> None:
        cause, terminal = self._explain(error), self._terminal
        if self._ledger and self._ledger.has_begun:
            terminal.error(_said("ledger_stopped", error=cause))
            self._ledger.take_back_replays()
            if self._holds.has_hold or environment.delivery_request():
                self._stop(_said("cannot_hold_or_deliver"), 2)
        elif self._holds.has_hold or environment.delivery_request():
            self._stop(_said("refused_at_the_start", why=cause), 1)
        elif self.options.ledger_errors == "warn":
            terminal.warn(_said("running_without_ledger", error=cause))
        else:
            self._stop(_said("ledger_unusable", error=cause), 1)

    def stop_without_ledger(self) -> None:
        """A later playbook of the command line does not start without the ledger, just as the first would not."""
        if self._ledger_guard.failed and self.options.ledger_errors == "stop":
            self._stop(_said("playbooks_left_out"), 2)

    def must_fail(self) -> bool:
        """Whether a handler may have been lost or run unchecked, so that the run must not pass."""
        if self._has_our_strategy and self.steering_guard.failed:
            return True
        lost = self._ledger_guard.failed or (self._ledger is not None and self._ledger.has_unrecorded)
        has_fallen_short = self._rolling.has_halted or bool(self._ledger and self._ledger.has_fallen_short)
        return (lost and self.options.ledger_errors == "stop") or has_fallen_short or bool(self._holds.problems)


@cache
def current_session() -> Session:
    return Session()
