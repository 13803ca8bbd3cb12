"""Condition 3 of a replay: the place and the act are the same as when the debt arose."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from .._ledger.debt import Debt
from .._ledger.fingerprint import CHANGED, UNCHANGED, UNSET, Fingerprint, variable_of
from .._model.reasons import Reason, reason
from .._model.records import Handler, Outline
from .fingerprinter import Fingerprinter
from .matching import Matcher
from .stops import derived_from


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


def unprovable(fingerprint: Fingerprint | None) -> Reason | None:
    """Why no later run can prove that this act is the same."""
    return next((each.reason for each in _unknowns(fingerprint, fingerprint)), None) if fingerprint else None


def _unknowns(lost: Fingerprint | None, now: Fingerprint) -> Iterator[Difference]:
    for side, old, acting in ((now.acting, lost and lost.acting, True), (now.deciding, lost and lost.deciding, False)):
        yield from (Difference("", reason("reads_lookup", lookup=name), acting) for name in side.lookups[:1])
        if old and (unknown := side.unknown or old.unknown):
            yield Difference("", reason("not_recorded", why=unknown), acting)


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
        if debt.evidence.asked_by:
            return []
        now = now or self._fingerprinter.fingerprint(handler, debt.host, changed)
        found = self.differences(debt.evidence.fingerprint, now)
        if self._matcher.is_its_play(debt):
            # Within one play, other text is an edit.
            found = [each for each in found if each.variable != "environment"]
        if handler.declared.replay != "always":
            return found
        # The user vouches for what cannot be shown. A setting that names another target is still another act.
        return [each for each in found if each.certain and each.acting and each.variable not in self._results]

    def differences(self, lost: Fingerprint | None, now: Fingerprint) -> list[Difference]:
        """Of the values alone. A debt of release 0.1 has no `lost`."""
        found, recorded = list(_unknowns(lost, now)), lost.values if lost else {}
        may_have_moved = self._matcher.may_have_moved(lost.project if lost else "")
        for side, acting in ((now.acting, True), (now.deciding, False)):
            for name, value in side.values.items():
                if code := self._verdict(name, recorded.get(name), value, may_have_moved):
                    found.append(Difference(variable_of(name), reason(code, name=name), acting, code == "other_value"))
        return found

    def _verdict(self, name: str, old: str | None, new: str, may_have_moved: bool) -> str:
        """The code of a reason, or nothing if the two marks agree."""
        if new in (CHANGED, UNCHANGED) and old in (CHANGED, UNCHANGED, None):
            # A change that has come since is as real as the lost one.
            return "no_longer_changed" if (old, new) == (CHANGED, UNCHANGED) else ""
        if old is None:
            # The handler has been edited since, or an older release kept no record. Only a result is likely to differ.
            return "result_not_recorded" if variable_of(name) in self._results else ""
        if (old == UNSET) != (new == UNSET):
            return "was_unset" if old == UNSET else "is_unset"
        is_same = old.split()[-1] == new.split()[-1] or (may_have_moved and old.split()[0] == new.split()[0])
        return "" if is_same else "other_value"
