"""A rule's verdict: one record that feeds every output format."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from .reasons import Reason
from .records import Handler, Place, Step, Unreached

Severity = Literal["error", "warning", "note"]
_WEIGHT = {"note": 0, "warning": 1, "error": 2, "never": 3}


class Mention(NamedTuple):
    """A place that a finding points at, and the part that it plays."""

    part: str
    place: Place
    text: str
    step: Step | None = None


def mention(part: str, step: Step) -> Mention:
    return Mention(part, step.place, step.title, step)


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Severity
    message: str
    # The first mention is where the finding is reported.
    mentions: tuple[Mention, ...]
    help: str
    # Tells apart findings of one rule at the same place. It holds no line number.
    subject: str = ""
    unreached: Unreached | None = None
    # Handlers that must not run in one flush as they stand.
    misordered: tuple[Handler, ...] = ()
    # The recap of the run already reports this.
    in_recap: bool = False
    # The checker has it put into words: as the `message` and the `help`, or as the `help` alone if there is a message.
    why: Reason | None = None
    # See `Rule.breaks_handlers`. Without it a finding can fail `check`, but a run only shows it.
    breaks_handlers: bool = False

    @property
    def place(self) -> Place:
        return self.mentions[0].place

    @property
    def cause(self) -> tuple[str, Place, str]:
        return self.rule, self.place, self.subject

    @property
    def weight(self) -> int:
        return _WEIGHT[self.severity]

    def stops(self, fail_on: str) -> bool:
        return self.weight >= _WEIGHT[fail_on]

    def stops_run(self, fail_on: str) -> bool:
        return self.stops(fail_on) and self.breaks_handlers

    def as_data(self) -> dict[str, Any]:
        return {
            "rule": self.rule,
            "severity": self.severity,
            "message": self.message,
            **self.place._asdict(),
            "places": [{"part": each.part, **each.place._asdict(), "text": each.text} for each in self.mentions],
            "help": self.help,
        }
