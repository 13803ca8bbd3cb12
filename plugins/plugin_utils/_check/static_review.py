"""Applies the rules for `check`, one play at a time. To save memory, it keeps only what the report needs."""

import os
from collections import Counter
from functools import cache

from .._model.findings import Finding
from .._model.options import Options
from .._model.reasons import Wording
from .._model.records import Handler, Outline, Place
from .._model.resolver import HandlerTable
from .addresses import adds_hosts_or_handlers
from .baseline import Baseline, Entry
from .checker import Checker
from .fixes.plan import Plan
from .rules import bad_declaration, shadowed_handler, unchecked, unknown_handler, unused_handler

_real_path = cache(os.path.realpath)
# These rules depend on the playbook's other plays, so they run again once all of those are read.
_ACROSS_PLAYS = {rule.RULE.id: rule for rule in (unknown_handler, bad_declaration, unused_handler)}


class StaticReview:
    def __init__(self, options: Options, fail_on: str | None, plan: Plan, word: Wording) -> None:
        self.plan = plan
        self.entries: Counter[Entry] = Counter()
        self.accepted: set[object] = set()
        self._checker = Checker(options, Baseline(), for_run=False, word=word)
        self._fail_on = fail_on
        self._unaccepted: dict[int, tuple[Finding, str, bool]] = {}
        # The keys of the roles that are checked without a playbook.
        self._alone: set[object] = set()
        self._conditional: set[tuple[Place, str]] = set()
        # By a play's key: its findings with the level at which they fail, and its handlers for the other plays.
        self._found: dict[object, tuple[list[Finding], str]] = {}
        self._handlers: dict[object, Outline] = {}
        self._copies: dict[object, Handler] = {}
        # The variables that each play registers or sets, which the handlers of later plays may read.
        self._sets: dict[object, set[str]] = {}
        self._keys: list[object] = []
        # The plays with a finding that another play of the playbook may clear.
        self._to_recheck: dict[object, Outline] = {}

    def verdict(self) -> tuple[list[Finding], bool]:
        """One finding for each cause, at its highest severity, and whether any of them fails the check."""
        answered = set(HandlerTable([list(self._copies.values())]).names)
        reported: dict[object, Finding] = {}
        has_failed = False
        for found, level, is_alone in self._unaccepted.values():
            finding = unknown_handler.weigh_against_other_plays(found, is_alone, answered, self._conditional)
            if finding is None:
                continue
            has_failed |= finding.stops(level)
            if (earlier := reported.get(cause := _cause_of(finding))) is None or earlier.weight < finding.weight:
                reported[cause] = finding
        return sorted(reported.values(), key=lambda finding: (-finding.weight, finding.cause)), has_failed

    def add(self, key: object, outline: Outline | None) -> None:
        """Adds a play to the current playbook. `outline` is None if an earlier playbook had the same play."""
        self._keys.append(key)
        if outline is None:
            return
        handlers = {self._copies.setdefault((each.place, each.name), each): None for each in outline.handlers}
        relevant = [step for step in outline.steps if step.declared.notify or adds_hosts_or_handlers(step)]
        self._handlers[key] = Outline(
            outline.uid,
            outline.name,
            outline.place,
            tasks=relevant,
            handler_blocks=[list(handlers)],
            all_hosts=outline.all_hosts,
        )
        view = self._checker.view(outline)
        self._sets[key] = set(view.variables_set)
        view.variables_set.update(*(self._sets[each] for each in self._keys))
        self._found[key] = self._checker.check(view), self._fail_on or view.options.fail_on
        self._alone |= {key} if outline.alone else set()
        self._conditional |= unknown_handler.conditional_notifies(view)
        self.plan.add(view, self._found[key][0])
        if outline.addresses or any(finding.rule in _ACROSS_PLAYS for finding in self._found[key][0]):
            self._to_recheck[key] = outline

    def end_playbook(self, baseline: Baseline) -> None:
        """Runs the rules that span plays, and applies the baseline. As in a run, each playbook has all its entries."""
        keys = list(dict.fromkeys(self._keys))
        others = [self._handlers[key] for key in keys]
        for key, outline in self._to_recheck.items() if len(keys) > 1 else ():
            findings, level = self._found[key]
            view = self._checker.view(outline, others)
            kept = [finding for finding in findings if finding.rule not in _ACROSS_PLAYS]
            again = (finding for rule in _ACROSS_PLAYS.values() for finding in rule.check(view))
            self._found[key] = self._checker.admit(again, view) + kept, level
        here = {}
        for key in keys:
            findings, level = self._found[key]
            for finding in (each for each in findings if not baseline.accepts(each)):
                here[finding.cause] = finding
                self._unaccepted[id(finding)] = finding, level, key in self._alone
        for entry, count in Counter(map(baseline.entry, here.values())).items():
            self.entries[entry] = max(self.entries[entry], count)
        self.accepted |= baseline.accepted
        self._keys, self._to_recheck = [], {}


def _cause_of(finding: Finding) -> object:
    """A key for merging duplicates: a file counts once under all its paths, and a gap once for all who meet it."""
    if finding.rule == unchecked.RULE.id:
        return unchecked.cause_of(finding)
    # A play may name a role by its path, and another by its name.
    subject = os.path.basename(finding.subject) if finding.rule == shadowed_handler.RULE.id else finding.subject
    return finding.rule, _real_path(finding.place.file), finding.place.line, subject
