"""The error whose message is shown to the user, and a check for values that must be set by now."""

from typing import TypeVar

_T = TypeVar("_T")


class BelfryError(Exception):
    """Bad input or an unusable resource. The message names the cause and the place."""


def required(value: _T | None) -> _T:
    """Returns a value that an earlier event must have set. If it is None, that is a bug of ours."""
    if value is None:
        raise RuntimeError("an event came out of order")
    return value


class UntrustedError(Exception):
    """`check` has refused to run something. It is no `OSError`, which `fileglob` would take for an empty result."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name} runs only with --trust")
        self.name = name
