"""Puts a reason into words. The recap, `owed` and the trace all use these, so they agree."""

from __future__ import annotations

from collections.abc import Sequence
from string import Formatter

from ..._model.reasons import Reason
from ..commands import Commands
from ..explanations import worded
from . import delivery, hold, notifications, operator, outcomes, probes, replay, rolling, run, same_act, stale

_WORDS = same_act.WORDS | hold.WORDS | delivery.WORDS | outcomes.WORDS | replay.WORDS | rolling.WORDS
_WORDS |= notifications.WORDS | probes.WORDS | run.WORDS | stale.WORDS | operator.WORDS
_ANY_COMMANDS = Commands()


def cause_of(reason: Reason) -> str:
    """A code of a later release is shown as it is."""
    return worded(_WORDS.get(reason.code, (reason.code, ""))[0], dict(reason.fields))


def has_advice(reason: Reason) -> bool:
    return bool(_WORDS.get(reason.code, ("", ""))[1])


def advice_of(reason: Reason, commands: Commands = _ANY_COMMANDS, ids: Sequence[str] = (), label: str = "") -> str:
    """The next step, or nothing. A name in it that is no field of the reason is one of `commands`."""
    words, fields = _WORDS.get(reason.code, ("", ""))[1], dict(reason.fields)
    wanted = {name for _text, name, *_format in Formatter().parse(words) if name and name not in fields}
    return words.format_map(fields | {name: commands.named(name, fields, ids, label) for name in wanted})


def cause_and_advice(reason: Reason) -> tuple[str, str]:
    return cause_of(reason), advice_of(reason)


def placed(reason: Reason, place: object) -> str:
    """Its sentence, with the place between the cause and the next step."""
    return f"{cause_of(reason)} ({place}); {advice_of(reason)}"


def sentence(reason: Reason, commands: Commands = _ANY_COMMANDS) -> str:
    """What happened and, where there is one, the next step."""
    return "; ".join(filter(None, (cause_of(reason), advice_of(reason, commands))))
