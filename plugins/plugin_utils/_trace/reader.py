"""Reads a trace line by line, and validates each line against the schema."""

import json
import os
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .._model.errors import BelfryError
from .encoding import FORMAT, Data

MAX_BYTES = 256 * 2**20
_SCHEMA = Path(__file__).parents[3] / "meta" / "trace.schema.json"


def _fields_with_choices(schema: Any) -> Iterator[str]:
    children = schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ()
    for child in children:
        yield from _fields_with_choices(child)
    if isinstance(schema, dict):
        yield from (name for name, rule in schema.get("properties", {}).items() if "enum" in rule or "const" in rule)


def _needs_jsonschema(found: str) -> str:
    install = shlex.join([sys.executable, "-m", "pip", "install", "jsonschema>=4"])
    return f"reading a trace needs the Python package jsonschema 4 or newer, and the controller has {found}: {install}"


class _Validator:
    """Validates each shape of line once, for speed. The schema looks only at keys, types and fixed choices."""

    def __init__(self) -> None:
        try:
            import jsonschema
        except ImportError:
            raise BelfryError(_needs_jsonschema("none")) from None
        if not hasattr(jsonschema, "Draft202012Validator"):
            raise BelfryError(_needs_jsonschema(getattr(jsonschema, "__version__", "an older one")))
        schema = json.loads(_SCHEMA.read_text(encoding="utf-8"))
        self._validator = jsonschema.Draft202012Validator(schema)
        self._best_match = jsonschema.exceptions.best_match
        self._choices = frozenset(_fields_with_choices(schema))
        self._valid: set[object] = set()

    def _shape(self, value: Any) -> object:
        if type(value) is dict:
            return tuple((k, repr(v) if k in self._choices else self._shape(v)) for k, v in value.items())
        if type(value) is float:
            # To the schema, 2.0 is an integer.
            return float, value.is_integer()
        return frozenset(map(self._shape, value)) if type(value) is list else type(value)

    def fault_in(self, event: Any) -> str | None:
        shape = self._shape(event)
        if shape not in self._valid:
            if error := self._best_match(self._validator.iter_errors(event)):
                return f"at {error.json_path}, {error.message[:200]}"
            self._valid.add(shape)
        return None


def read_events(path: str) -> Iterator[Data]:
    """The trace's events. A killed run may leave half a line, which is skipped at the end or before a new run."""
    validator, cut = _Validator(), None
    try:
        if (size := os.path.getsize(path)) > MAX_BYTES:
            raise BelfryError(f"the trace {path} has {size // 2**20} MB, and the limit is {MAX_BYTES // 2**20} MB")
        with open(path, "rb") as file:
            for number, line in enumerate(file, 1):
                line = line.removeprefix(b"\xef\xbb\xbf")
                if not line.strip():
                    continue
                try:
                    event = json.loads(line.decode())
                except (ValueError, RecursionError):
                    if cut or number == 1 or not b'{"event"'.startswith(line.strip()[:8]):
                        raise BelfryError(f"{path}, line {cut or number}: not JSON in UTF-8") from None
                    cut = number if line.endswith(b"\n") else None
                    continue
                version = event.get("format") if isinstance(event, dict) else None
                if isinstance(version, int) and version > FORMAT:
                    raise BelfryError(f"{path}, line {number}: format {version} is newer; upgrade belfry.handlers")
                if cut and version is None:
                    break
                if fault := validator.fault_in(event):
                    raise BelfryError(f"{path}, line {number}: not a trace event: {fault}")
                cut = None
                yield event
    except OSError as error:
        raise BelfryError(f"cannot read the trace {path}: {error.strerror}") from None
    if cut:
        raise BelfryError(f"{path}, line {cut}: not JSON in UTF-8")
