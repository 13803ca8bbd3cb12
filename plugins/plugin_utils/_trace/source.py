"""Finds and loads the trace for `report` and `verify`."""

import os

from .._model.errors import BelfryError
from .._model.options import Options
from .._model.reasons import Wording
from .digest import RunDigest, digest, select_runs
from .reader import read_events
from .writer import kept_traces


def load_runs(
    path: str | None, wanted: str, options: Options, own_run: str | None, need_handlers: bool, word: Wording
) -> list[RunDigest]:
    """From the given trace, or else the configured one, or else the latest. `own_run` is left out."""
    for problem in () if path else options.problems_with("trace_file"):
        raise BelfryError(problem)
    given = os.path.abspath(os.path.expanduser(path)) if path else options.trace_file
    for candidate in [given] if given else reversed(kept_traces(options.trace_folder)):
        runs = [run for run in digest(read_events(candidate), word) if run.id != own_run]
        if runs and (given or not need_handlers or any(run.has_handlers for run in runs)):
            return select_runs(runs, wanted)
    if given:
        raise BelfryError(f"the trace {given} holds no run{' but this one' if own_run else ''}")
    raise BelfryError(f"there is no trace in {options.trace_folder}; enable the belfry.handlers.trace callback")
