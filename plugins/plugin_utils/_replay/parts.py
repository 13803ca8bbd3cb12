"""The parts of the ledger that a feature works with in one batch of a play."""

from dataclasses import dataclass

from .._model.tracker import Tracker
from .candidates import ReplayCandidates
from .context import Context, Holds
from .recorder import Recorder
from .replays import Replays
from .scheduler import ReplayScheduler
from .settler import Settler


@dataclass(frozen=True)
class PlayParts:
    run: Context
    tracker: Tracker
    recorder: Recorder
    candidates: ReplayCandidates
    replays: Replays
    scheduler: ReplayScheduler
    settler: Settler
    holds: Holds
    # Under --check, or in a play with `check_mode`.
    is_checking: bool
