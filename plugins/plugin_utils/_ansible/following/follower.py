"""Follows the playbooks and plays of one `ansible-playbook` process, and emits their beginnings and ends."""

import atexit
import os
import uuid
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, Protocol

from ..._model.dispatch import Dispatcher, Guard
from ..._model.errors import BelfryError
from ..._model.events import PlayClosing, PlayEnded, PlayReread, PlayStarted, RunEnded, RunStarted
from ..._model.hold_variable import hold_names
from ..._model.records import Outline
from ..._model.templates import holds_template
from ..compat import name_of, text
from ..environment import argument, delivery_request
from ..private_names import lacking_to_follow
from ..reading import ahead
from ..reading.places import shown_path
from ..reading.playbooks import PlaybookFile, only_imports_our_tools
from ..terminal import Terminal
from .core_play import CorePlay
from .followed_play import FollowedPlay
from .variables import Variables


class Owner(Protocol):
    """What the follower needs from the session."""

    def prepare_run(self, playbook_folder: str) -> None: ...
    def lose_track(self, error: Exception) -> None: ...
    def stop_without_ledger(self) -> None: ...
    def must_fail(self) -> bool: ...
    def is_tracing(self) -> bool: ...


def _hold_variables(play: Any) -> list[str]:
    """`belfry_hold` and its misspellings, where a host that the play may have has them."""
    inventory = play.get_variable_manager()._inventory
    hosts = inventory.get_hosts("all" if holds_template(play.hosts) else play.hosts, ignore_restrictions=True)
    variables = Variables(play, {name_of(host): host for host in hosts})
    return sorted({name for host in hosts for name in hold_names(variables.names(host))})


class Follower:
    def __init__(self, dispatcher: Dispatcher, terminal: Terminal, owner: Owner) -> None:
        self.dispatcher, self.terminal, self.owner = dispatcher, terminal, owner
        self.guard = Guard(owner.lose_track)
        self.has_callback = False
        self.followed: FollowedPlay | None = None
        self.run_id: str | None = None
        self.outlines: list[Outline] = []
        self.refused = False
        # Set when no later play or batch may start, as after a failed rollout.
        self.is_halted = False
        # The inventory's hosts within --limit, as the run begins.
        self.host_names: list[str] = []
        self.inventory: Any = None
        self._playbook: PlaybookFile | None = None
        # A strategy without our callbacks loads the playbook again. These outlines' uids match nothing in the run.
        self._reloaded_outlines: list[Outline] = []
        self._batches: Counter[str] = Counter()
        atexit.register(self._at_exit, os.getpid())

    def guarded(self) -> AbstractContextManager[None]:
        return self.dispatcher.guarded(self.guard)

    def claim_callback(self) -> bool:
        """True only for the first of our callbacks. It passes core's events on, and the others stay disabled."""
        first, self.has_callback = not self.has_callback, True
        return first

    def refuse(self, why: str) -> None:
        self.refused = True
        self.terminal.error(f"refused: {why}")

    def halt(self, why: str) -> None:
        self.is_halted = True
        self.terminal.error(why)

    def begin_run(self, core: Any) -> None:
        self.end_run()
        path, plays = text(core._file_name), core.get_plays()
        playbook = PlaybookFile(path, os.path.dirname(path if os.path.isabs(path) else os.path.abspath(path)))
        if playbook.is_worth_following and not only_imports_our_tools(plays):
            self._prepare(playbook, plays)
            # A strategy of ours applies the rules too, and any strategy but core's own may be one.
            strategies = {text(play.strategy).removeprefix("ansible.builtin.") for play in plays}
            for_rules = self.owner.is_tracing() or not strategies <= {"linear", "free", "host_pinned"}
            read = partial(ahead.read_plays, plays, playbook.folder, argument("start_at_task"), for_rules)
            self._start(playbook, read, plays)

    def join_run(self, play: Any) -> None:
        """For a strategy with no callback of ours. Core gives it no playbook, so the child loads that again."""
        try:
            playbook, self._reloaded_outlines = ahead.read_playbook_of(play)
        except BelfryError as error:
            self.terminal.warn(f"could not check the playbook ahead ({error}); each play is checked as it starts")
            playbook = PlaybookFile("", text(play.get_loader().get_basedir()))
        if playbook.is_worth_following:
            self._prepare(playbook, [play])
            self._start(playbook, None, [])
            self.begin_play(play)

    def _prepare(self, playbook: PlaybookFile, plays: list[Any]) -> None:
        self.inventory = plays[0].get_variable_manager()._inventory if plays else None
        hosts = self.inventory.get_hosts(ignore_restrictions=True) if plays else ()
        self.host_names = [*map(name_of, hosts), *([] if argument("subset") else ["localhost"])]
        self.owner.prepare_run(playbook.folder)
        if plays and (problem := lacking_to_follow(plays[0])):
            raise BelfryError(problem)

    def _start(self, playbook: PlaybookFile, read: Callable[[], list[Outline]] | None, plays: list[Any]) -> None:
        self.outlines = self._read_ahead(read, plays) if read else list(self._reloaded_outlines)
        self._playbook, self.refused, self.run_id = playbook, False, uuid.uuid4().hex
        self.dispatcher.emit(RunStarted(self.run_id, shown_path(playbook.path), bool(argument("check")), self.outlines))

    def _read_ahead(self, read: Callable[[], list[Outline]], plays: list[Any]) -> list[Outline]:
        try:
            return read()
        except BelfryError as error:
            if delivery_request():
                raise BelfryError(f"a delivery must read the playbook ahead, and could not ({error})") from None
            self.terminal.warn(f"could not check the playbook ahead ({error}); tasks are checked as they start")
            return [ahead.unread_outline(play, _hold_variables(play)) for play in plays]

    def outline_of(self, play: Any) -> Outline:
        bare = ahead.bare_outline(play)
        known = (each for each in self.outlines if each.uid == bare.uid and each not in self._reloaded_outlines)
        return next(known, None) or next((each for each in self._reloaded_outlines if each.place == bare.place), bare)

    def begin_play(self, play: Any) -> None:
        self.end_play()
        if self._playbook is None or not play.get_variable_manager()._inventory.get_hosts(play.hosts):
            return
        outline = self.outline_of(play)
        if outline.unreached or outline in self._reloaded_outlines or outline not in self.outlines:
            outline = self._read_again(play, outline)
        outline.strategy = text(play.strategy)
        self._batches[outline.uid] += 1
        self.followed = FollowedPlay(CorePlay(play, outline, self._batches[outline.uid]), self.dispatcher.emit)
        self.dispatcher.emit(PlayStarted(self.followed.play))

    def _read_again(self, play: Any, old: Outline) -> Outline:
        start_at = argument("start_at_task") if any(step.unreached == "start_at" for step in old.tasks) else None
        (new,) = self._read_ahead(lambda: [ahead.read_running_play(play, start_at)], [play])
        new.key = old.key
        self.outlines = (
            [new if each is old else each for each in self.outlines] if old in self.outlines else [*self.outlines, new]
        )
        self._reloaded_outlines = [each for each in self._reloaded_outlines if each is not old]
        self.dispatcher.emit(PlayReread(old, new))
        return new

    def end_play(self, interrupted: bool = False) -> None:
        if self.followed:
            if interrupted:
                self.followed.report_cut_off()
            self.followed.close(interrupted)
            if not interrupted:
                self.dispatcher.emit(PlayClosing())
            self.dispatcher.emit(PlayEnded())
            self.followed = None

    def end_run(self, interrupted: bool = False) -> None:
        if self._playbook and not self.guard.failed:
            self.end_play(interrupted)
            self._playbook, self._reloaded_outlines = None, []
            self.dispatcher.emit(RunEnded(interrupted, self.refused))

    def _at_exit(self, pid: int) -> None:
        """Core sends no stats event after Ctrl-C or a fatal error."""
        if os.getpid() == pid:
            with self.guarded():
                self.end_run(interrupted=True)
