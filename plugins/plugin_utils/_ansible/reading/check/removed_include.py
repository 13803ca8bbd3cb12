"""Reads the `include` keyword as the versions before ansible-core 2.16 did, so that `check` sees what it loads."""

import copy
from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleError
from ansible.parsing.splitter import parse_kv

from ...._model.records import Gap, Place
from ...._model.templates import is_template
from ...compat import as_list, text

_SPELLINGS = ("include", "ansible.builtin.include", "ansible.legacy.include")


def keyword_in(entry: object) -> str | None:
    return next((key for key in _SPELLINGS if key in entry), None) if isinstance(entry, Mapping) else None


def gap_at(place: Place, instead: str) -> Gap:
    why = f"`include` was removed in ansible-core 2.16; use {instead}"
    return Gap("file", place.file, place, why, "plays", is_broken=True)


def file_and_words(written: Any) -> tuple[Any, dict[str, Any]]:
    """Splits `file.yml port=80` into the file and the variables."""
    try:
        words = dict(written) if isinstance(written, Mapping) else parse_kv(text(written))
    except AnsibleError:
        return written, {}
    return words.pop("_raw_params", None) or words.pop("file", written), words


def as_imports(entry: Any, keyword: str, among_handlers: bool) -> list[tuple[Any, bool]]:
    """The entry as an `import_tasks`, with whether it must be read as a dynamic include.

    Among handlers, a notify could name both the include and the handlers in its file, so it may come in both forms.
    """
    entry = copy.copy(entry)
    entry.pop("static", None)
    file, words = file_and_words(entry.pop(keyword))
    entry["import_tasks"] = file
    if tags := words.pop("tags", None):
        entry["tags"] = [*as_list(entry.get("tags")), *text(tags).split(",")]
    if words and isinstance(variables := entry.get("vars", {}), Mapping):
        entry["vars"] = {**variables, **words}
    if not among_handlers or is_template(file) or any(key == "loop" or text(key).startswith("with_") for key in entry):
        return [(entry, True)]
    unnamed = copy.copy(entry)
    names = [unnamed.pop(key, None) for key in ("name", "listen")]
    return [(unnamed, False), *([(entry, True)] if any(names) else [])]
