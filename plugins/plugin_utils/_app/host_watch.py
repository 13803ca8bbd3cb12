"""Decides when a run asks its hosts about their services. A run with no restart and no debt loads none of it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from .._ansible import environment
from .._ansible.following.followed_play import FollowedPlay
from .._ansible.following.follower import Follower
from .._ansible.following.results import has_own_connection
from .._model import events
from .._model.declarations import read_watch
from .._model.errors import required
from .._model.orders import NextBatch
from .._model.probes import SERVICE_ROLE
from .._model.reasons import reason
from .._model.records import Step
from .._output.reasons import sentence

if TYPE_CHECKING:
    from .._ansible.steering.host_probes import Inquiry, Prober
    from .._features.host_evidence.debts import HostDebts
    from .._features.host_evidence.inquiries import Reply
    from .._features.host_evidence.restarts import Request, Restarts
    from .ledger_listener import LedgerListener


class HostWatch:
    def __init__(self, follower: Follower, ledger: LedgerListener | None) -> None:
        self._follower, self._ledger = follower, ledger
        self._prober: Prober | None = None
        self._restarts: Restarts | None = None
        # Core's task for each step that has restarted something. It outlives its `serial` batch.
        self._tasks: dict[Step, Any] = {}
        self._in_a_rollout: set[str] = set()
        self._has_warned = False

    @property
    def _debts(self) -> HostDebts | None:
        return self._ledger.host_debts if self._ledger else None

    def hear(self, event: events.Event) -> None:
        followed, restarts = self._follower.followed, self._restarts
        if not followed or followed.play.check_mode or environment.argument("check"):
            return
        match event:
            case events.PlayStarted(play=play):
                self._in_a_rollout.clear()
                if play.batch == 1:
                    self._restarts, self._tasks = None, {}
                if self._debts and self._debts.deaths.has_any(play.hosts):
                    self._load_prober()
            case events.StepStarted():
                inquiry = self._inquiry_for(event, followed)
                if inquiry or self._prober:
                    self._load_prober().plan(event.step, event.host, inquiry)
            case events.Rolled():
                (self._in_a_rollout.add if event.state == "begun" else self._in_a_rollout.discard)(event.host)
            case events.StepFinished() if self._prober:
                self._step_finished(event, self._prober)
            case events.Outcome(status="ran") if restarts:
                restarts.handler_ran(event, event.host in self._in_a_rollout)
            case NextBatch() if restarts:
                event.refusal = restarts.look_before_batch(event.members)
            case events.PlayClosing() if self._debts and self._prober:
                if restarts:
                    request = environment.delivery_request()
                    restarts.look_at_play_end(followed.play.hosts, is_paced=bool(request and request.serial))
                self._debts.deaths.look_at_play_end(self._ask_all)

    def _step_finished(self, event: events.StepFinished, prober: Prober) -> None:
        result = event.result
        if result.status == "ok" and result.changed and result.probes and all(p.changed_nothing for p in result.probes):
            prober.uncount_change(event.host)
        if self._restarts:
            self._restarts.step_finished(event)
        if self._debts:
            self._debts.deaths.look_after_task(event, self._ask_all)

    def _inquiry_for(self, event: events.StepStarted, followed: FollowedPlay) -> Inquiry | None:
        step, run, debts = event.step, event.run, self._debts
        if not (run and step.restarts_a_service):
            return debts.doubt_inquiry(event.host) if debts else None
        # `trace` alone sends no probe.
        if not (self._ledger or followed.tracker.obeys_declarations):
            self._warn_if_declared(event, followed)
            return None
        from .._features.host_evidence.inquiries import RestartInquiry
        from .._features.host_evidence.restarts import Restarts

        self._restarts = self._restarts or Restarts(self._ask_all, self._follower.dispatcher.emit)
        self._tasks[step] = followed.play.core_task(step)
        is_replay = bool(run.origins) and all(root.result == "replayed" for root in run.origins)
        paths = debts.paths_to_check(event) if debts and not has_own_connection(self._tasks[step]) else None
        is_ours = is_replay or event.host in self._in_a_rollout
        return RestartInquiry(sentence, paths, is_ours, step.no_log or run.handler.no_log)

    def _warn_if_declared(self, event: events.StepStarted, followed: FollowedPlay) -> None:
        step = event.step
        # The role sets `belfry_verify` whether or not its user has asked for that.
        if self._has_warned or (step.role and step.role.fqcn == SERVICE_ROLE):
            return
        declared = followed.play.variables(step, event.host).get("belfry_verify")
        with suppress(ValueError):
            if declared is None or read_watch(declared) is None:
                return
        self._has_warned = True
        self._follower.terminal.warn(sentence(reason("cannot_verify", handler=step.label)))

    def _load_prober(self) -> Prober:
        if self._prober is None:
            from .._ansible.steering.host_probes import prober

            self._prober = prober()
        return self._prober

    def _ask_all(self, requests: Sequence[Request]) -> list[Reply]:
        play = required(self._follower.followed).play
        return self._load_prober().ask_all(play, lambda step: self._tasks.get(step) or play.core_task(step), requests)
