"""Tells whether a handler reads `belfry_payloads`."""

from contextlib import suppress

from .._model.errors import BelfryError
from .._model.inputs import merged
from .._model.payloads import VARIABLE, names_payloads
from .._model.play import RunningPlay
from .._model.records import Handler
from .._templates.scanner import reads_behind


def reads_payloads(handler: Handler, play: RunningPlay, host: str) -> bool:
    """Also through other variables. What cannot be read ahead may."""
    reads = merged(each for part in handler.parts for each in (part.inputs.acting, part.inputs.deciding))
    if names_payloads(handler) or handler.opaque or any(part.inputs.unknown for part in handler.parts):
        return True
    with suppress(BelfryError):
        reads = reads_behind(reads, play.variables(handler, host)) if reads.paths else reads
        return VARIABLE in reads.names or "template" in reads.lookups
    return True
