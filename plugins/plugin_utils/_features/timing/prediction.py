"""`belfry_timing: before`: predicts what a task will notify from a dry run, which is a copy of it in check mode."""

from collections.abc import Sequence
from typing import NamedTuple

from ..._model.records import Step

# These act on the controller even in check mode.
ACT_IN_CHECK_MODE = ("add_host", "group_by", "pause")
# In check mode these say whether they would run, but give `changed_when` no output to judge.
GIVE_NO_OUTPUT = ("command", "shell", "script", "win_command", "win_shell")


class DryItem(NamedTuple):
    """The result of a dry run, or of one of its loop items, whose `when` was true."""

    # A failure or a skip predicts nothing, so to be safe it counts as a change.
    may_change: bool
    notify: Sequence[str]


def predicted_notifications(step: Step, items: Sequence[DryItem]) -> tuple[str, ...]:
    """If one item of a loop changes, core has all of them notify, unless `belfry_changed_items_only` is set."""
    changing = [item for item in items if item.may_change]
    literal = [entry.text for entry in step.notify if entry.literal]
    notifying = changing if step.declared.changed_items_only or not changing else items
    return tuple(dict.fromkeys(name for item in notifying for name in item.notify or literal))
