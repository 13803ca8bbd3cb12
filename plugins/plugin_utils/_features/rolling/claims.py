"""Keeps other runs out of the rollouts that this run is inside."""

import time
from collections import defaultdict
from contextlib import suppress

from ..._ledger import rollouts
from ..._model import events
from ..._model.errors import BelfryError
from ..._model.play import RunningPlay
from ..._model.results import Cause
from ..._replay.context import Context


class Claims:
    """One for a run, since a claim lasts across the `serial` batches of its play."""

    def __init__(self, run: Context, play: RunningPlay) -> None:
        self._run, self._ledger, self._play = run, run.ledger, play
        # By a rollout's name: the keys of its handlers, and the hosts that have yet to finish it.
        self._keys: dict[str, list[str]] = {}
        self._unfinished: dict[str, set[str]] = defaultdict(set)

    def enter(self, name: str, keys: list[str]) -> Cause | None:
        """Why the run must stay out, if it must."""
        ledger, user = self._ledger, self._run.operator().get("user") or ""
        try:
            other = rollouts.claim(ledger.store, ledger.scope.name, keys, ledger.process, user)
        except BelfryError:
            return Cause("rollout_unclaimed")
        if other:
            since = time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(other.since))
            return Cause("rollout_busy", details=(("user", other.user), ("since", since)))
        self._keys[name] = [*self._keys.get(name, ()), *keys]
        return None

    def play_begins(self, play: RunningPlay) -> None:
        self._play = play
        if play.batch == 1:
            self.release_all()

    def release_all(self) -> None:
        self._release(*self._keys)

    def rolled(self, event: events.Rolled) -> None:
        play, hosts = self._play, self._unfinished[event.name]
        (hosts.discard if event.state == "done" else hosts.add)(event.host)
        # Under `free`, or with a later `serial` batch, more hosts may come.
        if not hosts and play.lockstep and play.outline.hosts == set(play.hosts):
            self._release(event.name)

    def _release(self, *names: str) -> None:
        ledger = self._ledger
        for name in names:
            self._unfinished.pop(name, None)
            # A claim that cannot be removed lapses when this process ends.
            with suppress(BelfryError):
                if keys := self._keys.pop(name, None):
                    ledger.commit()
                    rollouts.release(ledger.store, ledger.scope.name, keys, ledger.process)
