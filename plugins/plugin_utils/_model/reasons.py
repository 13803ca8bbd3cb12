"""Why something happened or did not, as a code with fields. `_output.reasons` makes the sentence."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import NamedTuple


class Reason(NamedTuple):
    code: str
    fields: tuple[tuple[str, str], ...] = ()

    @property
    def text(self) -> str:
        """As the ledger stores it."""
        return json.dumps({"code": self.code, **dict(self.fields)})

    @classmethod
    def parse(cls, text: str) -> Reason:
        return reason(**json.loads(text))


# Gives a reason's cause and its next step. The layers below `_output` get one from their caller.
Wording = Callable[[Reason], tuple[str, str]]


def unworded(why: Reason) -> tuple[str, str]:
    return why.code, ""


def reason(code: str, **fields: object) -> Reason:
    return Reason(code, tuple((name, str(value)) for name, value in fields.items()))
