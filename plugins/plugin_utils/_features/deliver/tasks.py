"""What a delivery does with each kind of task, as far as the task alone tells."""

import re
from collections.abc import Iterable
from typing import Literal

from ..._model.delivery import DeliveryFacts
from ..._model.records import Step
from ..._steps.modules import gives_facts

# A `state` task is dropped before the handler's flush, and is undecided behind it.
Treatment = Literal["run", "needed", "drop", "state", "undecided"]

_CHANGES_NOTHING = frozenset(("variable", "look-up", "flow", "guard"))
_SETS_A_STATE = frozenset(("state", "start", "stop", "restart", "reload", "daemon-reload", "look-up", "print"))
_NO_FACTS = DeliveryFacts()
# Only for sorting.
_SOUNDS_LIKE_A_DRAIN_OR_CHECK = re.compile(
    "drain|cordon|pool|balanc|maint|regist|able|downtime|health|wait|check|test|verif|valid|smoke|migrat", re.IGNORECASE
)


def facts(step: Step) -> DeliveryFacts:
    return step.delivery or _NO_FACTS


def notifies(step: Step) -> bool:
    return bool(step.notify or step.declared.notify)


def is_guard(step: Step) -> bool:
    return "guard" in step.effects.kinds or (step.meta or "").startswith("end_")


def changes_nothing(step: Step) -> bool:
    kinds = step.effects.kinds
    # With `register`, a print sets a variable.
    return kinds <= _CHANGES_NOTHING or (kinds == {"print"} and bool(step.registers))


def sets_unnamed_variables(step: Step) -> bool:
    """Such as `include_vars`, `group_by` and `setup`, or an include that may hold any task."""
    return gives_facts(step.action) or step.opaque or step.meta in ("clear_facts", "refresh_inventory")


def treatment_of(step: Step) -> Treatment:
    needed = facts(step).needed
    if needed is True:
        return "needed"
    if changes_nothing(step):
        return "run"
    if needed == "unclear":
        return "undecided"
    if needed is False or notifies(step) or step.effects.kinds == {"print"}:
        return "drop"
    return "state" if step.effects.kinds <= _SETS_A_STATE and not facts(step).is_delegated else "undecided"


def may_undo(later: Step, earlier: Step) -> bool:
    """Whether a task that has `belfry_needed: true` names the very file or service of an earlier one."""
    subject = facts(earlier).subject
    if "/" not in subject and not subject.startswith("{"):
        return bool(subject) and subject == facts(later).subject
    return bool(re.search(rf"(?<![\w./-]){re.escape(subject)}(?![\w./-])", facts(later).arguments))


def likeliest_first(steps: Iterable[Step]) -> list[Step]:
    """Each place once, with the tasks that look most like a drain, a gate or a health check first."""

    def signs(step: Step) -> int:
        sounds_so = bool(_SOUNDS_LIKE_A_DRAIN_OR_CHECK.search(step.title))
        acts_so = not step.effects.kinds.isdisjoint(("wait", "test", "guard"))
        return 2 * facts(step).is_delegated + 2 * acts_so + (step.section != "tasks") + sounds_so

    return sorted({(step.place, step.action): step for step in steps}.values(), key=signs, reverse=True)
