"""`belfry_notify`: owes a handler to other hosts, and notifies it there once the changes are over."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from ..._ledger.cache import LedgerCache
from ..._ledger.debt import Debt, Evidence, State, key_of_an_ask
from ..._model import events
from ..._model.declarations import Address
from ..._model.orders import Arm, MarkSections
from ..._model.reasons import reason
from ..._model.records import Handler, Outline, Step
from ..._model.resolver import HandlerTable
from ..._model.results import Cause, Payload, Result
from ..._model.text import host_list
from ..._model.tracker import Tracker
from ..._replay.fingerprinter import Fingerprinter
from ..._replay.matching import Names

# A target host, the name that is notified there, the step that asks, and whether that is only in check mode.
_Key = tuple[str, str, Step, bool]


@dataclass
class _Ask:
    pattern: str
    play: Outline
    sources: list[str] = field(default_factory=list)
    payloads: list[Payload] = field(default_factory=list)
    debt: Debt | None = None
    # False while only loops that then failed have asked. As with `notify`, that is owed and not acted on.
    is_sound: bool = False
    # By their definitions, the handlers whose work a task on the target has done since.
    cancelled: dict[object, Step] = field(default_factory=dict)


class Asks:
    """Lasts for the run. `begin_play` gives it each batch."""

    def __init__(self, ledger: LedgerCache) -> None:
        self._ledger = ledger
        self._waiting: dict[_Key, _Ask] = {}
        # For a step that has started and not reported on some hosts: the doubt, and those hosts.
        self._in_flight: dict[_Key, tuple[Debt, set[str]]] = {}
        # The hosts of each play's batches so far.
        self._seen: dict[str, set[str]] = defaultdict(set)

    def begin_play(
        self,
        tracker: Tracker,
        names: Names,
        fingerprinter: Fingerprinter,
        plays: list[Outline],
        is_held: Callable[[str, str], bool],
    ) -> None:
        self._is_held, self._places = is_held, fingerprinter.places
        self._tracker, self._names, self._play, self._plays = tracker, names, names.play, plays
        outline, hosts = self._play.outline, set(self._play.hosts)
        self._seen[outline.uid] |= hosts
        self._asking = [step for step in outline.steps if step.declared.notify and step.runs]
        self._passed: dict[str, set[object]] = defaultdict(set)
        owed = any(debt.evidence.asked_by for host in hosts for debt in self._ledger.standing.get(host, ()))
        if self._asking or owed or any(key[0] in hosts for key in self._waiting):
            tracker.emit(MarkSections())

    def _targets(self, step: Step) -> list[tuple[str, Address]]:
        found = {
            (host, each.handler): each
            for each in step.declared.notify
            for host in self._play.hosts_matching(each.hosts)
        }
        return [(host, address) for (host, _name), address in found.items()]

    def _owe(self, key: _Key, evidence: Evidence, in_doubt: bool) -> Debt:
        (target, name, step, _simulated), names = key, self._names
        handler = names.of(step)._replace(key=key_of_an_ask(name), home="", name=names.mask(name), role=None)
        terms = names.terms(handler, step, name, unresolved=True)
        evidence = replace(evidence, fingerprint=self._places.of_host(target))
        return self._ledger.add(
            target, terms, evidence, State.HELD if self._is_held(target, name) else State.PENDING, in_doubt
        )

    def step_started(self, event: events.StepStarted) -> None:
        step = event.step
        for target, address in () if event.simulated or step.effects.never_changes else self._targets(step):
            key = (target, address.handler, step, False)
            if key not in self._in_flight:
                evidence = Evidence(asked_by=(event.host,), gap="cut_off" if step.declared.payload else "")
                self._in_flight[key] = (self._owe(key, evidence, in_doubt=True), set())
            self._in_flight[key][1].add(event.host)

    def item_reported(self, event: events.ItemReported) -> None:
        for target, address in self._targets(event.step):
            self._ask(
                (target, address.handler, event.step, event.result.simulated), address.hosts, event.host, event.result
            )

    def cancelled(self, event: events.Cancelled) -> None:
        for key, ask in self._waiting.items():
            if key[0] == event.host and (event.is_whole or not ask.payloads):
                ask.cancelled[event.handler.definition] = event.step

    def step_finished(self, event: events.StepFinished) -> None:
        host, step = event.host, event.step
        self._passed[host].add(step.place)
        changes = [each for each in event.parts if each.status == "ok" and each.changed]
        targets = self._targets(step)
        for address in step.declared.notify if changes else ():
            hosts = [target for target, each in targets if each == address]
            self._tracker.emit(events.Asked(host, step, address.handler, address.hosts, hosts))
        for target, address in targets:
            for change in changes:
                key = (target, address.handler, step, change.simulated)
                if change is event.result or key not in self._waiting:
                    self._ask(key, address.hosts, host, change)
                self._waiting[key].is_sound |= event.result.status == "ok"
        if event.result.is_cut_off:
            return
        for key, (doubt, busy) in [each for each in self._in_flight.items() if each[0][2] is step]:
            busy.discard(host)
            if not busy:
                del self._in_flight[key]
                self._ledger.remove([doubt])

    def _ask(self, key: _Key, pattern: str, source: str, change: Result) -> None:
        ask = self._waiting.setdefault(key, _Ask(pattern, self._play.outline))
        ask.cancelled.clear()
        ask.sources += [] if source in ask.sources else [source]
        if change.payload:
            ask.payloads.append(change.payload._replace(sequence=self._tracker.notification(key[2], "").sequence))
        evidence = Evidence(asked_by=tuple(ask.sources)).carrying(ask.payloads)
        if ask.debt:
            self._ledger.amend(ask.debt, replace(evidence, fingerprint=ask.debt.evidence.fingerprint))
        elif not change.simulated:
            ask.debt = self._owe(key, evidence, in_doubt=False)
            self._ledger.standing[key[0]].append(ask.debt)

    def section_ended(self, host: str, section: str) -> list[Debt]:
        """Notifies what this run has asked for. Returns the debts of earlier runs whose turn it is."""
        self._passed[host] |= {"pre_tasks", "tasks", section}
        self._notify(host, None)
        old = (debt for debt in self._ledger.old(host) if debt.evidence.asked_by and debt.terms.unresolved)
        return [debt for debt in old if self._is_due(host, self._names.notified_name(debt), is_old=True)]

    def explicit_flush(self) -> None:
        """It counts for the changes of its own play, as it does for `notify`."""
        for host in dict.fromkeys(key[0] for key in self._waiting) if self._play.lockstep else ():
            if host in self._play.hosts and host not in self._play.removed:
                self._notify(host, self._play.outline)

    def _is_due(self, host: str, name: str, is_old: bool = False) -> bool:
        """Under `free` a target may always finish first, so an earlier run's debt does not wait for the others."""
        if not self._play.table.resolve(name):
            return False
        asking = [step for step in self._asking if any(each.handler == name for each in step.declared.notify)]
        for step in asking:
            if step.in_handlers and "post_tasks" not in self._passed[host]:
                return False
            hosts = () if step.in_handlers else [host] if is_old else self._play.hosts
            others = (each for each in hosts if each not in self._play.removed)
            # In lockstep the others have come as far as this host, though they may not have said so yet.
            if not (self._play.lockstep and step.section in self._passed[host]) and any(
                self._passed[each].isdisjoint((step.place, step.section)) for each in others
            ):
                return False
        has_batches_left = bool(asking) and not self._play.outline.hosts <= self._seen[self._play.outline.uid]
        return not self._comes_again(host, name, has_batches_left)

    def _comes_again(self, host: str, name: str, is_asked_meanwhile: bool) -> bool:
        """Whether a later play has the handler for the host, with more asking before it."""
        here = next((i for i, play in enumerate(self._plays) if play.uid == self._play.outline.uid), len(self._plays))
        for play in self._plays[here + 1 :]:
            asks = (each.handler for step in play.tasks if step.runs for each in step.declared.notify)
            is_asked_meanwhile |= bool(play.hosts) and name in asks
            if is_asked_meanwhile and host in play.hosts and HandlerTable(play.handler_blocks).resolve(name):
                return True
        return False

    def _notify(self, host: str, only_of: Outline | None) -> None:
        due = [
            (key, ask)
            for key, ask in self._waiting.items()
            if key[0] == host and ask.is_sound and only_of in (None, ask.play) and self._is_due(host, key[1])
        ]
        armed: dict[Handler, None] = {}
        for (_host, name, step, simulated), ask in due:
            for handler in self._play.table.reached_by([name]):
                sent = self._tracker.notification(step, name, simulated=simulated)
                sent.source, sent.target, sent.handler, sent.timing = ask.sources[0], host, handler, "delayed"
                sent.asked_by, sent.pattern, sent.payloads = tuple(ask.sources), ask.pattern, list(ask.payloads)
                if by := ask.cancelled.get(handler.definition):
                    self._tracker.emit(
                        events.Outcome(host, handler, "skipped", "cancelled", [sent], cause=Cause("cancelled", by))
                    )
                else:
                    self._tracker.emit(Arm(sent))
                    armed[handler] = None
        for key, ask in due:
            del self._waiting[key]
            self._ledger.settle(host, [ask.debt] if ask.debt else [])
        self._ledger.commit()
        for handler in armed:
            self._tracker.emit(events.Armed(host, handler))

    def close(self) -> None:
        """What this run could not deliver is owed to the target."""
        for (_target, _name, step, _simulated), ask in self._waiting.items():
            if ask.debt:
                about = {"task": self._names.mask(step.title), "hosts": host_list(ask.sources, False)}
                self._ledger.note(
                    ask.debt, "lost", reason("request_missed" if ask.is_sound else "requester_failed", **about)
                )
        for doubt, hosts in self._in_flight.values():
            self._ledger.amend(doubt, replace(doubt.evidence, asked_by=tuple(sorted(hosts))))
            self._ledger.give_up(doubt)
        self._waiting, self._in_flight = {}, {}
