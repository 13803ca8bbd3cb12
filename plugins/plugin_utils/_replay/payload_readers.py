"""Tells whether a handler reads `belfry_payloads`."""

from contextlib import suppress

from .._model.errors import BelfryError
from .._model.inputs import Reads
from .._model.payloads import VARIABLE, names_payloads
from .._model.play import RunningPlay
from .._model.records import Handler
from .._templates.scanner import paths_behind


def reads_payloads(handler: Handler, play: RunningPlay, host: str) -> bool:
    """Also through other variables. What cannot be read ahead may."""
    paths = {path for part in handler.parts for path in part.inputs.acting.paths | part.inputs.deciding.paths}
    if names_payloads(handler) or handler.opaque or any(part.inputs.unknown for part in handler.parts):
        return True
    with suppress(BelfryError):
        return bool(paths) and VARIABLE in Reads(frozenset(paths_behind(paths, play.variables(handler, host)))).names
    return True
