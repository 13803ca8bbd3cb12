"""Puts a reason into words. The recap, `owed` and the trace all use these, so they agree."""

from __future__ import annotations

from ..._model.reasons import Reason
from . import delivery, hold, notifications, outcomes, replay, rolling, same_act, stale

_WORDS = same_act.WORDS | hold.WORDS | delivery.WORDS | outcomes.WORDS | replay.WORDS | rolling.WORDS
_WORDS |= notifications.WORDS
_WORDS |= stale.WORDS


def cause_of(reason: Reason) -> str:
    """A code of a later release is shown as it is."""
    return _WORDS.get(reason.code, (reason.code, ""))[0].format_map(dict(reason.fields))


def sentence(reason: Reason) -> str:
    """What happened and, where there is one, the next step."""
    advice = _WORDS.get(reason.code, ("", ""))[1].format_map(dict(reason.fields))
    return "; ".join(filter(None, (cause_of(reason), advice)))
