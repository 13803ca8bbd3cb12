"""Formats that several listings use: ISO times, and lines as uncoloured text."""

from collections.abc import Iterable
from datetime import datetime, timezone

from .._model.text import Line, printable


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).isoformat(timespec="seconds")


def clock_time(seconds: float, now: float) -> str:
    """In local time, with the weekday unless it is today, and with the date if that would be ambiguous."""
    then, today = (datetime.fromtimestamp(each).astimezone() for each in (seconds, now))
    days = (today.date() - then.date()).days
    return then.strftime(f"{'' if days == 0 else '%A ' if 0 < days < 7 else '%Y-%m-%d '}%H:%M %Z")


def short_place(place: object) -> str:
    """Without the folder that a collection happens to be installed in."""
    return str(place).rpartition("/ansible_collections/")[2]


def short_name(label: str) -> str:
    """The service role's handlers go by the names that tasks notify. Those name the service, and the role does not."""
    return label.removeprefix("service : ")


def as_text(lines: Iterable[Line]) -> str:
    return "".join(f"{printable(line.text)}\n" for line in lines)
