"""Says what a file or an error means for `check`: a broken file, or only something that is not here."""

import os
from collections.abc import Iterator
from typing import Any

from ansible import errors
from ansible.errors import AnsibleFileNotFound, AnsibleParserError, AnsibleUndefinedVariable
from ansible.parsing.vault import AnsibleVaultError
from jinja2 import TemplateError

from ...._model.records import Gap, Hidden, Place
from ..isolation import explain
from ..places import shown_path
from .discovery import MOST_BYTES, is_sealed

MOST_VALUES = 1_000_000
_IN_A_TEMPLATE = (getattr(errors, "AnsibleTemplateError", AnsibleUndefinedVariable), TemplateError)


class TooLarge(BaseException):
    """Ends the reading of a play. No handler of errors, core's or ours, may take it for one task's fault."""

    def __init__(self, why: str, is_broken: bool = False) -> None:
        self.why, self.is_broken = why, is_broken


class UnreadableError(AnsibleParserError):
    def __init__(self, gap: Gap) -> None:
        super().__init__(gap.why)
        self.gap = gap


def causes_of(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def gap_for(error: BaseException, kind: Any, name: str, place: Place, hides: Hidden) -> Gap:
    for cause in causes_of(error):
        if isinstance(cause, UnreadableError):
            return cause.gap._replace(hides=hides)
        if isinstance(cause, RecursionError):
            raise TooLarge("its roles, imports or values contain each other", is_broken=True)
    why, blamed = explain(error)
    if any(isinstance(cause, AnsibleVaultError) for cause in causes_of(error)):
        return Gap(kind, name, place, "it needs a vaulted value that no password opens", hides)
    if any(isinstance(cause, _IN_A_TEMPLATE) for cause in causes_of(error)):
        return Gap(kind, name, place, "its name needs a variable, a lookup or a plugin that only a run has", hides)
    if any(isinstance(cause, AnsibleFileNotFound) for cause in causes_of(error)):
        return Gap(kind, name, place, "the file is missing", hides)
    blamed = blamed or place
    return Gap("file", blamed.file, blamed, why, hides, is_broken=True)


def _size_of(value: object, sizes: dict[int, int]) -> int:
    """With each YAML alias written out."""
    if not isinstance(value, (dict, list)):
        return 1
    if id(value) not in sizes:
        sizes[id(value)] = MOST_VALUES + 1
        sizes[id(value)] = 1 + sum(_size_of(v, sizes) for v in (value.values() if isinstance(value, dict) else value))
    return sizes[id(value)]


def try_file(path: str, load: Any) -> Gap | None:
    name = shown_path(path)
    gap = Gap("file", name, Place(name, 1), "", "tasks")
    if not os.access(path, os.R_OK):
        return gap._replace(why="there is no permission to read it")
    if os.path.getsize(path) > MOST_BYTES:
        return gap._replace(why=f"it is larger than {MOST_BYTES // 1_000_000} MB")
    try:
        if _size_of(load(), {}) > MOST_VALUES:
            return gap._replace(why=f"it holds more than {MOST_VALUES:,} values, with its aliases written out")
    except Exception as error:
        if is_sealed(path) and not any("yaml" in type(cause).__module__.lower() for cause in causes_of(error)):
            return gap._replace(kind="vault", why="it is encrypted, and no password opens it")
        why, place = explain(error)
        why = "it is not saved as UTF-8" if "surrogates not allowed" in why else why
        return gap._replace(place=place or gap.place, why=why, is_broken=True)
    return None
