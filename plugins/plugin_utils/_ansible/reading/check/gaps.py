"""Turns a loading error into a gap, and tells a broken file from something that is merely not installed."""

import os
from typing import Any

from ansible import errors
from ansible.errors import AnsibleFileNotFound, AnsibleParserError, AnsibleUndefinedVariable
from ansible.parsing.vault import AnsibleVaultError
from jinja2 import TemplateError

from ...._model.errors import UntrustedError
from ...._model.nested import is_larger_than
from ...._model.records import Gap, Hidden, Place
from ...untrusted.guard import guard
from ..isolation import causes_of, explain
from ..limits import MOST_VALUES_IN_A_FILE, TooLarge
from ..places import shown_path
from .discovery import MOST_BYTES, is_encrypted

_IN_A_TEMPLATE = (getattr(errors, "AnsibleTemplateError", AnsibleUndefinedVariable), TemplateError)


class UnreadableError(AnsibleParserError):
    def __init__(self, gap: Gap) -> None:
        super().__init__(gap.why)
        self.gap = gap


def gap_for(error: BaseException, kind: Any, name: str, place: Place, hides: Hidden) -> Gap:
    for cause in causes_of(error):
        if isinstance(cause, UnreadableError):
            return cause.gap._replace(hides=hides)
        if isinstance(cause, UntrustedError):
            return Gap(kind, name, place, f"it needs {_shown(cause.name)}, which runs only with --trust", hides)
        if isinstance(cause, RecursionError):
            raise TooLarge("its roles, imports or values contain each other", is_broken=True)
    why, blamed = explain(error)
    if any(isinstance(cause, AnsibleVaultError) for cause in causes_of(error)):
        guard.refused += guard.password_scripts
        return Gap(kind, name, place, "it needs a vaulted value that no password opens", hides)
    if any(isinstance(cause, _IN_A_TEMPLATE) for cause in causes_of(error)):
        return Gap(kind, name, place, "its name needs a variable, a lookup or a plugin that only a run has", hides)
    if any(isinstance(cause, AnsibleFileNotFound) for cause in causes_of(error)):
        return Gap(kind, name, place, "the file is missing", hides)
    blamed = blamed or place
    return Gap("file", blamed.file, blamed, why, hides, is_broken=True)


def gaps_for_refused_code(place: Place) -> list[Gap]:
    """A gap for all that was needed and refused since the last call. What is no file is blamed on `place`."""
    names, guard.refused = dict.fromkeys(guard.refused), []
    places = {_shown(name): Place(_shown(name), 1) if os.path.isabs(name) else place for name in names}
    return [Gap("code", name, at, "it runs only with --trust", "variables") for name, at in places.items()]


def _shown(name: str) -> str:
    return shown_path(name) if os.path.isabs(name) else name


def try_file(path: str, load: Any) -> Gap | None:
    name = shown_path(path)
    gap = Gap("file", name, Place(name, 1), "", "tasks")
    if not os.access(path, os.R_OK):
        return gap._replace(why="there is no permission to read it")
    if os.path.getsize(path) > MOST_BYTES:
        return gap._replace(why=f"it is larger than {MOST_BYTES // 1_000_000} MB")
    try:
        if is_larger_than(load(), MOST_VALUES_IN_A_FILE):
            return gap._replace(
                why=f"it holds more than {MOST_VALUES_IN_A_FILE:,} values, with its aliases written out"
            )
    except Exception as error:
        if is_encrypted(path) and not any("yaml" in type(cause).__module__.lower() for cause in causes_of(error)):
            guard.refused += guard.password_scripts
            return gap._replace(kind="vault", why="it is encrypted, and no password opens it")
        why, place = explain(error)
        why = "it is not saved as UTF-8" if "surrogates not allowed" in why else why
        return gap._replace(place=place or gap.place, why=why, is_broken=True)
    return None
