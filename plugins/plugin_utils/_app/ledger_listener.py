"""The ledger's part in a run: hears its events, and says what is owed at the start and at the end."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from .._ansible import environment
from .._ansible.compat import mask_secrets, name_of, plain
from .._ansible.following.follower import Follower
from .._ansible.operator import author_of_run, operator_of_run
from .._ansible.reading.describe import Describer
from .._ansible.steering.arming import carry_out
from .._ledger.cache import LedgerCache
from .._ledger.debt import UNSEEN_HOSTS, Debt, State
from .._ledger.location import choose_store, standing_debts
from .._ledger.mounts import outlives_container
from .._ledger.sqlite import SqliteStore
from .._model import events
from .._model.errors import BelfryError, required
from .._model.options import Options
from .._model.reasons import reason
from .._model.records import Place
from .._output import debts as wording
from .._output.reasons import sentence
from .._output.rows import table
from .._replay.context import Context
from .._replay.fingerprinter import Fingerprinter
from .._replay.matching import Names
from .commands import commands_for_user
from .holds import HoldWatch
from .ledger_features import LedgerFeatures
from .ledger_play import LedgerPlay
from .ledger_recap import Closing, LedgerRecap

if TYPE_CHECKING:
    from .._features.deliver.notice import HoldNotice
    from .._features.deliver.plan import DeliveryPlan
    from .._features.host_evidence.debts import HostDebts

_WRITING_VERBS = tuple(f"belfry.handlers.{name}" for name in ("owed", "forget", "hold", "release", "rename", "import"))


class LedgerListener:
    def __init__(self, options: Options, follower: Follower, holds: HoldWatch) -> None:
        self._options, self._follower, self._terminal = options, follower, follower.terminal
        self._checking, scope = (
            bool(environment.argument("check")),
            environment.scope(options, lambda: follower.inventory),
        )
        store = choose_store(options, scope, migrates=not self._checking)
        self._ledger = LedgerCache(store, scope, lambda why: self._terminal.error(sentence(why)))
        self._hosts = follower.host_names
        self._ledger.read([*self._hosts, UNSEEN_HOSTS])
        if follower.inventory and not self._checking and self._ledger.old(UNSEEN_HOSTS):
            from .._ansible.reading.patterns import hosts_matching
            from .._features.notify_hosts.unseen import owe_to_visible_hosts

            matching = partial(hosts_matching, follower.inventory)
            owe_to_visible_hosts(self._ledger, matching, environment.may_be_awx_slice())
        self._elsewhere = [each for each in store.other_scopes(scope.name, self._hosts) if each[0] != scope.former]
        self._holds, self._vanishing = holds, None
        self._ledger.read_holds()
        Describer.has_stored_hold = any(hold.origin == "command" for hold in self._ledger.holds)
        is_file_in_a_job = isinstance(store, SqliteStore) and environment.is_in_a_job_container()
        if is_file_in_a_job and not outlives_container(Path(store.name).resolve()):
            self._vanishing = reason("ledger_will_vanish", path=store.name)
            self._terminal.warn(sentence(self._vanishing))
        self.has_begun = False
        self._departed: set[str] = set()
        self._batch: LedgerPlay | None = None
        self._playbook = ""
        operator = cache(lambda: operator_of_run(self._playbook))
        self._ledger.author = cache(lambda: author_of_run(operator()))
        warn = cache(lambda why: self._terminal.warn(sentence(why)))
        self._run = Context(self._ledger, options, warn, operator)
        self._features = LedgerFeatures(self._run)
        self._delivery: DeliveryPlan | None = None
        self._hold_notice: HoldNotice | None = None
        # The tasks that a hold has already said its delivery needs the operator's word for.
        self._undecided: set[Place] = set()
        self._verdicts = self._run.verdicts
        if not self._checking:
            store.prune_history(scope.name, time.time() - options.keep_history)
        if request := environment.delivery_request():
            from .ledger_delivery import start_delivery

            self._run.options = self._options = replace(options, replay="notifier")
            self._run.delivery = self._delivery = start_delivery(request, standing_debts(store, scope), follower)
        holds.use_ledger(self._ledger, self._vanishing and reason("hold_would_vanish", path=store.name))

    def hear(self, event: events.Event) -> None:
        if isinstance(event, events.RunStarted):
            self._playbook, self._run.plays, self._verdicts.delivered = event.playbook, event.outlines, []
            if self._delivery:
                from .ledger_delivery import begin_run

                begin_run(self._delivery, event.outlines, self._terminal)
            self._announce()
        elif isinstance(event, events.PlayStarted):
            self.has_begun = True
            self._begin_play(event)
        elif isinstance(event, events.RunEnded):
            self._features.end_run()
            self._ledger.commit(retry=True)
            self._ledger.read_holds()
            self._find_departed()
            self._ledger.store.end_run()
        elif self._batch:
            self._hear_in_play(event, self._batch)

    def _find_departed(self) -> None:
        """At the end, since the run may add hosts. A slice of an AWX job has only part of the inventory."""
        ledger, inventory = self._ledger, self._follower.inventory
        if inventory and not ledger.failure and not environment.may_be_awx_slice():
            present = {*map(name_of, inventory.hosts.values()), *ledger.standing, "localhost", UNSEEN_HOSTS}
            with suppress(BelfryError):
                self._departed = ledger.store.indebted_hosts(ledger.scope.name) - present

    def _hear_in_play(self, event: events.Event, batch: LedgerPlay) -> None:
        batch.hear(event)
        if self._hold_notice:
            self._hold_notice.hear(event)
        if isinstance(event, events.StepAnnounced) and event.step.action.endswith(_WRITING_VERBS):
            # Its worker opens the ledger, and must not inherit an open connection.
            self._ledger.store.close()
        elif isinstance(event, events.StepFinished) and event.step.action.endswith(_WRITING_VERBS):
            self._ledger.read_again(list(self._ledger.standing))
        elif isinstance(event, events.Outcome) and event.cause and event.cause.kind == "spared":
            self._run.warn(reason("replay_failure_spared", handler=event.handler.label, host=event.host))
        elif isinstance(event, events.PlayEnded):
            batch.close()
            self._batch = None

    def _begin_play(self, event: events.PlayStarted) -> None:
        play, ledger = event.play, self._ledger
        ledger.read_again(play.hosts)
        if ledger.failure and (play.outline.holds or self._run.delivery):
            raise BelfryError(ledger.failure)
        names, fingerprinter = Names(play, self._playbook, mask_secrets), Fingerprinter(play, ledger.store.salt, plain)
        tracker = required(self._follower.followed).tracker
        features = self._features, self._delivery, self._holds
        self._batch = LedgerPlay(self._run, tracker, names, fingerprinter, *features, self._checking or play.check_mode)
        self._hold_notice = None
        if (play.outline.holds or Describer.has_stored_hold) and not self._delivery:
            from .ledger_delivery import hold_notice

            self._hold_notice = hold_notice(play, self._undecided, self._terminal)

    def _standing(self) -> Iterator[Debt]:
        return (debt for debts in self._ledger.standing.values() for debt in debts)

    def _announce(self) -> None:
        terminal, holds = self._terminal, self._ledger.holds
        if rows := wording.debt_rows(self._standing(), lambda debt: wording.as_it_stands(debt, holds), holds):
            terminal.show([terminal.banner(wording.EARLIER_DEBTS), *table(rows, terminal.verbose)])

    def closing(self, tracing: bool, failed_host: str) -> Closing:
        if self._delivery and self._delivery.pacing:
            failed_host = failed_host or min(self._delivery.pacing.failed, default="")
        recap = LedgerRecap(self._run, self._playbook, self._checking, failed_host, self._vanishing)
        # With the trace, a debt's row takes the place of the handler's own, so it must tell of the failure.
        if tracing and self._delivery and (demand := self._delivery.on_demand):
            recap.failed_on_demand = {(a.host, a.label): a.why for a in demand.answers if a.status == "failed"}
        rows, lines = recap.closing(tracing)
        lines += self._holds.closing_lines(self._terminal.verbose, recap.holds_told)
        if self._departed:
            from .._output.operator import departed_lines

            lines += departed_lines(self._departed, commands_for_user(), self._terminal.verbose)
        if self._delivery:
            from .ledger_delivery import demand_lines, plan_lines

            going, verbose = self._verdicts.would_deliver, self._terminal.verbose
            lines += demand_lines(self._delivery, self._playbook, recap.hosts_left, tracing, verbose)
            lines += plan_lines(self._delivery, going, self._checking, verbose)
        return Closing(rows, [*lines, *wording.owed_elsewhere(self._elsewhere), *recap.failure_lines()])

    @property
    def host_debts(self) -> HostDebts | None:
        return self._features.host_debts if self._batch else None

    @property
    def has_unrecorded(self) -> bool:
        return bool(self._ledger.unrecorded)

    @property
    def has_fallen_short(self) -> bool:
        """Whether a hold went unrecorded, a replay is still failing, or a delivery has left one of its debts owed."""
        verdicts, is_real = self._verdicts, not self._checking
        is_failing = any(keep.reason.code == "failed_again_would_stop" for keep in verdicts.kept.values())
        is_failing |= any(debt.evidence.is_down and debt in verdicts.kept for debt in self._standing())
        is_left = self._delivery is not None and any(map(self._delivery.is_chosen, self._standing()))
        is_hold_lost = any(debt.state is State.HELD for debt in self._ledger.unrecorded)
        return (
            verdicts.has_spared_a_failure
            or is_hold_lost
            or bool(self._delivery and self._delivery.has_fallen_short(is_real))
            or (is_real and (is_failing or is_left or self._features.has_fallen_short))
        )

    def take_back_replays(self) -> None:
        """Nothing would settle them, or hold them back behind a failed config test."""
        for order in self._batch.withdrawals() if self._batch else ():
            carry_out(required(self._follower.followed), order)
