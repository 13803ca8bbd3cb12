"""`belfry_notify`: owes a handler to other hosts, and notifies it there once the changes are over."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..._ledger.debt import UNSEEN_HOSTS, Debt, State, key_of_an_ask
from ..._ledger.evidence import Evidence
from ..._model import events
from ..._model.declarations import Address
from ..._model.orders import Arm, MarkSections
from ..._model.reasons import reason
from ..._model.records import Handler, Outline, Step
from ..._model.resolver import HandlerTable
from ..._model.results import Payload, Result
from ..._model.templates import could_render_as
from ..._model.text import host_list
from ..._replay.context import Context
from ..._replay.parts import PlayParts


class _Key(NamedTuple):
    # A host, or `UNSEEN_HOSTS` with their pattern.
    target: str
    unseen: str
    name: str
    step: Step
    simulated: bool


@dataclass
class _Request:
    pattern: str
    play: Outline
    # Reading ahead showed that the step might ask this.
    is_foreseen: bool
    sources: list[str] = field(default_factory=list)
    payloads: list[Payload] = field(default_factory=list)
    debt: Debt | None = None
    # False while only loops that then failed have asked. As with `notify`, that is owed and not acted on.
    is_sound: bool = False


def _may_ask_for(step: Step, name: str) -> bool:
    return any(could_render_as(each.handler, name) for each in step.declared.notify)


class Requests:
    """Lasts for the run. `begin_play` gives it each batch."""

    def __init__(self, run: Context, may_be_slice: bool) -> None:
        self._ledger, self._warn, self._may_be_slice = run.ledger, run.warn, may_be_slice
        # A request that could not be read ahead has not been delivered.
        self.has_fallen_short = False
        self._waiting: dict[_Key, _Request] = {}
        # For a step that has started and not reported on some hosts: the doubt, and those hosts.
        self._in_flight: dict[_Key, tuple[Debt, set[str]]] = {}
        # The hosts of each play's batches so far.
        self._seen: dict[str, set[str]] = defaultdict(set)

    def begin_play(self, parts: PlayParts) -> None:
        self._is_held, self._places = parts.holds.covers_name, parts.candidates.fingerprinter.places
        self._tracker, self._scheduler, self._plays = parts.tracker, parts.scheduler, parts.run.plays
        self._names, self._play = parts.candidates.names, parts.candidates.play
        outline, hosts = self._play.outline, set(self._play.hosts)
        self._seen[outline.uid] |= hosts
        self._asking = [step for step in outline.steps if step.declared.notify and step.runs]
        self._passed: dict[str, set[object]] = defaultdict(set)
        owed = any(debt.evidence.asked_by for host in hosts for debt in self._ledger.standing.get(host, ()))
        if self._asking or owed or any(key.target in hosts for key in self._waiting):
            self._tracker.emit(MarkSections())

    def hear(self, event: events.Event) -> None:
        match event:
            case events.StepStarted() if event.step.declared.notify:
                self._step_started(event)
            case events.ItemReported():
                self._item_reported(event)
                self._ledger.commit()
            case events.StepFinished() if event.step.declared.notify:
                self._step_finished(event)
            case events.FlushNear(is_explicit=True):
                self._explicit_flush()
            case events.SectionEnded() if event.host not in self._play.removed:
                self._scheduler.take_on_requests(self._section_ended(event.host, event.section))

    def _keys(self, step: Step, address: Address, simulated: bool) -> list[_Key]:
        hosts = self._play.hosts_matching(address.hosts) if address.is_rendered else []
        if not hosts and (self._may_be_slice or not address.is_rendered):
            return [_Key(UNSEEN_HOSTS, address.hosts, address.handler, step, simulated)]
        return [_Key(host, "", address.handler, step, simulated) for host in hosts]

    def _owe(self, key: _Key, evidence: Evidence, in_doubt: bool) -> Debt:
        names, host = self._names, evidence.asked_by[0] if key.unseen else key.target
        handler = names.of(key.step)._replace(key=key_of_an_ask(key.name), home="", name=names.mask(key.name))
        terms = names.terms(handler._replace(role=None), key.step, key.name, unresolved=True)
        place = replace(self._places.of_host(host), addresses={}) if key.unseen else self._places.of_host(host)
        evidence = replace(evidence, fingerprint=place, pattern=key.unseen)
        state = State.HELD if self._is_held(host, key.name) else State.PENDING
        return self._ledger.add(key.target, terms, evidence, state, in_doubt)

    def _step_started(self, event: events.StepStarted) -> None:
        step = event.step
        addresses = () if event.simulated or step.effects.never_changes else self._play.requests_of(step, event.host)
        for key in (key for address in addresses for key in self._keys(step, address, False)):
            if key not in self._in_flight:
                evidence = Evidence(asked_by=(event.host,), gap="cut_off" if step.declared.payload else "")
                self._in_flight[key] = (self._owe(key, evidence, in_doubt=True), set())
            self._in_flight[key][1].add(event.host)

    def _item_reported(self, event: events.ItemReported) -> None:
        for address in event.result.requests:
            for key in self._keys(event.step, address, event.result.simulated):
                self._ask(key, address, event.host, event.result)

    def _step_finished(self, event: events.StepFinished) -> None:
        host, step = event.host, event.step
        self._passed[host].add(step.place)
        changes = [each for each in event.parts if each.status == "ok" and each.changed]
        if changes and self._may_be_slice:
            self._warn(reason("request_in_a_slice", task=self._names.mask(step.title), place=step.place))
        targets: dict[Address, list[str]] = {}
        for change, address in ((each, address) for each in changes for address in each.requests):
            keys = self._keys(step, address, change.simulated)
            targets[address] = [key.target for key in keys if not key.unseen]
            for key in keys:
                # A loop's items have asked as they reported.
                if change is event.result or key not in self._waiting:
                    self._ask(key, address, host, change)
                self._waiting[key].is_sound |= event.result.status == "ok"
        for address, hosts in targets.items():
            self._tracker.emit(events.Asked(host, step, address.handler, address.hosts, hosts))
        if event.result.is_cut_off:
            return
        for key, (doubt, busy) in [each for each in self._in_flight.items() if each[0].step is step]:
            busy.discard(host)
            if not busy:
                del self._in_flight[key]
                self._ledger.remove([doubt])

    def _ask(self, key: _Key, address: Address, source: str, change: Result) -> None:
        if key not in self._waiting:
            forecast = (each for step in self._asking if step.place == key.step.place for each in step.declared.notify)
            is_foreseen = any(all(map(could_render_as, each, address)) for each in forecast)
            self._waiting[key] = _Request(address.hosts, self._play.outline, is_foreseen)
        ask = self._waiting[key]
        ask.sources += [] if source in ask.sources else [source]
        if change.payload:
            ask.payloads.append(change.payload._replace(sequence=self._tracker.notification(key.step, "").sequence))
        evidence = Evidence(asked_by=tuple(ask.sources), pattern=key.unseen).carrying(ask.payloads)
        if ask.debt:
            self._ledger.amend(ask.debt, replace(evidence, fingerprint=ask.debt.evidence.fingerprint))
        elif not change.simulated:
            ask.debt = self._owe(key, evidence, in_doubt=False)
            self._ledger.standing[key.target].append(ask.debt)

    def _section_ended(self, host: str, section: str) -> list[Debt]:
        """Notifies what this run has asked for. Returns the debts of earlier runs whose turn it is."""
        self._passed[host] |= {"pre_tasks", "tasks", section}
        self._notify(host, None)
        old = (debt for debt in self._ledger.old(host) if debt.evidence.asked_by and debt.terms.unresolved)
        return [debt for debt in old if self._is_due(host, self._names.notified_name(debt), is_old=True)]

    def _explicit_flush(self) -> None:
        """It counts for the changes of its own play, as it does for `notify`."""
        for host in dict.fromkeys(key.target for key in self._waiting) if self._play.lockstep else ():
            if host in self._play.hosts and host not in self._play.removed:
                self._notify(host, self._play.outline)

    def _is_due(self, host: str, name: str, is_old: bool = False) -> bool:
        """Under `free` a target may always finish first, so an earlier run's debt does not wait for the others."""
        if not self._play.table.resolve(name):
            return False
        asking = [step for step in self._asking if _may_ask_for(step, name)]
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
            is_asked_meanwhile |= bool(play.hosts) and any(s.runs and _may_ask_for(s, name) for s in play.tasks)
            if is_asked_meanwhile and host in play.hosts and HandlerTable(play.handler_blocks).resolve(name):
                return True
        return False

    def _notify(self, host: str, only_of: Outline | None) -> None:
        due = [
            (key, ask)
            for key, ask in self._waiting.items()
            if key.target == host and ask.is_sound and only_of in (None, ask.play) and self._is_due(host, key.name)
        ]
        armed: dict[Handler, None] = {}
        for (_host, _unseen, name, step, simulated), ask in due:
            for handler in self._play.table.reached_by([name]):
                sent = self._tracker.notification(step, name, simulated=simulated)
                sent.source, sent.target, sent.handler, sent.timing = ask.sources[0], host, handler, "delayed"
                sent.asked_by, sent.pattern, sent.payloads = tuple(ask.sources), ask.pattern, list(ask.payloads)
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
        for key, ask in self._waiting.items():
            if not ask.debt:
                continue
            about = {"task": self._names.mask(key.step.title), "pattern": self._names.mask(ask.pattern)}
            code = "request_unseen" if key.unseen else "request_missed" if ask.is_sound else "requester_failed"
            self._ledger.note(ask.debt, "lost", reason(code, hosts=host_list(ask.sources, False), **about))
            if not ask.is_foreseen:
                self.has_fallen_short = True
                name = ask.debt.terms.handler.name
                self._warn(reason("request_unforeseen", handler=name, place=key.step.place, **about))
        for doubt, hosts in self._in_flight.values():
            self._ledger.amend(doubt, replace(doubt.evidence, asked_by=tuple(sorted(hosts))))
            self._ledger.give_up(doubt)
        self._waiting, self._in_flight = {}, {}
