"""Condition 3 of a replay: the place and the act are the same as when the debt arose."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from .._ledger.debt import Debt
from .._ledger.fingerprint import (
    CHANGED,
    CONTROLLER,
    HOST,
    INVENTORY,
    SECRET,
    SECRETS,
    UNCHANGED,
    UNKNOWN,
    UNSET,
    Fingerprint,
    Side,
    variable_of,
)
from .._model.probes import SERVICE_ROLE
from .._model.reasons import Reason, reason
from .._model.records import Handler, Outline
from .._model.text import listed
from .fingerprinter import Fingerprinter
from .matching import Matcher
from .stops import derived_from

# Under `belfry_replay: always` a handler need not prove its act, so what differs in every run says nothing against it.
_FACTS = ("ansible_facts", "ansible_date_time", "ansible_uptime_seconds")
_KEYWORDS = frozenset(("(become_user)", "(delegate_to)", "(environment)", "(module_defaults)"))
# Our service role's own variables that say how it treats its service, and not which service that is.
_SERVICE_SETTINGS = re.compile(
    r"__service_\w+|belfry_service_(validate|health_\w+|keep_stopped|serial|drain|undrain|verify)"
)


class Difference(NamedTuple):
    """Why two acts cannot be shown to be the same. `variable` is empty if no variable is to blame."""

    variable: str
    reason: Reason
    # It bears on what the handler does, not only on whether it runs.
    acting: bool
    # Both have a value, and the two differ.
    certain: bool = False
    # It is about the address, the project or the environment.
    of_place: bool = False


def unprovable(fingerprint: Fingerprint | None, always: bool = False) -> Reason | None:
    """Why no later run can prove that this act is the same. `always` is for `belfry_replay: always`."""
    if fingerprint is None:
        return None
    found = [each.reason for each in _other_addresses(fingerprint.addresses, fingerprint.addresses)]
    for side in () if always else (fingerprint.acting, fingerprint.deciding):
        found += _gaps(side, side)
        found += (reason("reads_secret", name=name) for name, mark in side.values.items() if mark == SECRET)
    return next(iter(found), None)


def _gaps(old: Side | None, new: Side) -> Iterator[Reason]:
    yield from (reason("reads_lookup", lookup=name) for name in new.lookups[:1])
    if old and (unknown := new.unknown or old.unknown):
        yield Reason.parse(unknown) if unknown.startswith("{") else reason("not_recorded", why=unknown)


def _of_place(code: str, certain: bool = True, **fields: object) -> Difference:
    return Difference("", reason(code, **fields), acting=True, certain=certain, of_place=True)


def _other_addresses(old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[Difference]:
    for key in (key for key in old if key in new):
        whose = "host" if key in (HOST, INVENTORY) else "delegate"
        if UNKNOWN in (old[key], new[key]):
            yield _of_place(f"unknown_{whose}_address", certain=False, delegate=key)
        elif old[key] != new[key]:
            yield _of_place("other_controller" if key == CONTROLLER else f"other_{whose}_address", delegate=key)


def _have_one_project(lost: Fingerprint, now: Fingerprint) -> bool:
    """With no kind of mark in common, the paths and names that `Matcher` has compared are all that there is."""
    common = lost.marks.keys() & now.marks.keys()
    return not common or any(lost.marks[name] == now.marks[name] for name in common)


def _other_environment(old: Mapping[str, str] | None, new: Mapping[str, str] | None) -> Iterator[Difference]:
    if old is None or new is None or old == new:
        return
    if names := sorted(name for name in {*old, *new} - {SECRETS} if old.get(name) != new.get(name)):
        yield _of_place("other_environment", names=listed(names))
    else:
        yield _of_place("other_secret_environment", names=listed([name for name in old if old[name] == SECRET]))


class SameAct:
    """For one batch of a play."""

    def __init__(self, fingerprinter: Fingerprinter, matcher: Matcher, plays: list[Outline]) -> None:
        self._fingerprinter, self._matcher, self._plays = fingerprinter, matcher, plays

    @cached_property
    def _results(self) -> set[str]:
        """The variables that come from what tasks register."""
        steps = [step for play in self._plays for step in (*play.tasks, *play.handlers)]
        steps += self._fingerprinter.play.table.handlers
        return derived_from({name for step in steps for name in step.registers}, steps)

    def compare(
        self, debt: Debt, handler: Handler, changed: frozenset[str] = frozenset(), now: Fingerprint | None = None
    ) -> list[Difference]:
        """What stands between the lost act and what this handler would do. Results in `changed` count as changed."""
        if debt.is_on_demand:
            return []
        lost = debt.evidence.fingerprint
        now = now or self._fingerprinter.like(debt).fingerprint(handler, debt.host, changed)
        found = self.elsewhere(debt, now)
        # `belfry_notify` names its handler outright, so only the place must be the same.
        for each in () if debt.evidence.asked_by else (*self._other_values(lost, now), *self._keywords(debt, now)):
            # Within one play, another text of the `environment` keyword is an edit. Release 0.2 had no brackets.
            keyword = "(environment)" if lost and lost.addresses else "environment"
            if each.variable == keyword and self._matcher.is_its_play(debt):
                continue
            if handler.declared.replay != "always":
                found.append(self._with_a_hint(each, handler))
            # The user vouches for what cannot be shown. A setting that names another target is still another act.
            elif each.certain and each.acting and each.variable not in (*_FACTS, *self._results):
                is_our_role = handler.role and handler.role.fqcn == SERVICE_ROLE
                found += [] if is_our_role and _SERVICE_SETTINGS.fullmatch(each.variable) else [each]
        return found

    def _keywords(self, debt: Debt, now: Fingerprint) -> Iterator[Difference]:
        """The inherited keywords that only one of the two has. Within the debt's own play, that is an edit."""
        lost = debt.evidence.fingerprint
        if lost and lost.addresses:
            for name in sorted((lost.acting.values.keys() ^ now.acting.values.keys()) & _KEYWORDS):
                if not self._matcher.is_its_play(debt) or len(self._matcher.handlers_of(debt)) > 1:
                    yield Difference(name, reason("other_value", name=name), acting=True, certain=True)

    def elsewhere(self, debt: Debt, now: Fingerprint | None = None) -> list[Difference]:
        """How the place differs from the debt's. Without `now`, as far as can be told with no handler."""
        lost = debt.evidence.fingerprint
        if lost is None:
            return []
        addresses = dict(now.addresses if now else {})
        if INVENTORY in lost.addresses and INVENTORY not in addresses:
            addresses[INVENTORY] = self._fingerprinter.like(debt).places.in_inventory(debt.host)
        found = list(_other_addresses(lost.addresses, addresses))
        if now and not self._is_its_project(debt, lost, now):
            found.append(_of_place("other_project"))
        return [*found, *_other_environment(lost.environment, now.environment if now else None)]

    def _is_its_project(self, debt: Debt, lost: Fingerprint, now: Fingerprint) -> bool:
        # One project may ask for another's handler with `belfry_notify`.
        if debt.evidence.asked_by or _have_one_project(lost, now):
            return True
        # Under AWX a delivery has a job template of its own, and often a later revision, so no mark can agree.
        only_awx = all(name.startswith("awx") for name in lost.marks.keys() & now.marks.keys())
        is_awx_delivery = only_awx and self._fingerprinter.play.controller().is_delivery
        return is_awx_delivery and lost.code == now.code and self._matcher.is_its_play(debt)

    def differences(self, lost: Fingerprint | None, now: Fingerprint) -> list[Difference]:
        """For two fingerprints from `Fingerprinter.of_notify`. The environment is left to the handler's."""
        found = self._other_values(lost, now)
        if lost:
            found += _other_addresses(lost.addresses, now.addresses)
            found += [] if _have_one_project(lost, now) else [_of_place("other_project")]
        return found

    def _with_a_hint(self, difference: Difference, handler: Handler) -> Difference:
        paths = (path[:2] for part in handler.parts for path in part.inputs.acting.paths)
        if difference.variable in self._results and (difference.variable, "results") in paths:
            return difference._replace(reason=reason("other_items", name=difference.variable))
        return difference

    def _other_values(self, lost: Fingerprint | None, now: Fingerprint) -> list[Difference]:
        """A debt of release 0.1 has no `lost`."""
        found: list[Difference] = []
        recorded = lost.values if lost else {}
        may_have_moved = self._matcher.may_have_moved(lost.project if lost else "")
        for side, acting in ((now.acting, True), (now.deciding, False)):
            old = None if lost is None else lost.acting if acting else lost.deciding
            # What an older release did not record is not compared.
            side = side if lost and lost.addresses else side.former or side
            found += (Difference("", each, acting) for each in _gaps(old, side))
            for name, value in side.values.items():
                if code := self._verdict(name, recorded.get(name), value, may_have_moved):
                    found.append(Difference(variable_of(name), reason(code, name=name), acting, code == "other_value"))
        return found

    def _verdict(self, name: str, old: str | None, new: str, may_have_moved: bool) -> str:
        """The code of a reason, or nothing if the two marks agree."""
        if new in (CHANGED, UNCHANGED) and old in (CHANGED, UNCHANGED, None):
            # A change that has come since is as real as the lost one.
            return "no_longer_changed" if (old, new) == (CHANGED, UNCHANGED) else ""
        if SECRET in (old, new):
            return "reads_secret"
        if old is None:
            # The handler has been edited since, or an older release kept no record. Only a result is likely to differ.
            return "result_not_recorded" if variable_of(name) in self._results else ""
        if (old == UNSET) != (new == UNSET):
            return "was_unset" if old == UNSET else "is_unset"
        is_same = old.split()[-1] == new.split()[-1] or (may_have_moved and old.split()[0] == new.split()[0])
        return "" if is_same else "other_value"
