"""Errors: those that carry a message for the user, and our own."""

from typing import TypeVar

_T = TypeVar("_T")


class BelfryError(Exception):
    """Bad input or an unusable resource. The message names the cause and the place."""


def required(value: _T | None) -> _T:
    """For a value that the order of events has already provided."""
    if value is None:
        raise RuntimeError("an event came out of order")
    return value
