"""The one place where the parts meet, so that used together they record and print each thing once."""

from __future__ import annotations

import atexit
import os
import threading
import traceback
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, Protocol

from ._core import environment
from ._core.backlog import Backlog
from ._core.compat import CORE_VERSION, mask_secrets, missing_hooks, text
from ._core.feed import PlayFeed
from ._core.isolation import isolated
from ._core.live import LivePlay
from ._core.outline import bare_outline, outline_plays
from ._core.places import shown_path
from ._core.savings import freeze_heap
from ._errors import BelfryError, required
from ._model.events import Event, Found, HandlersLoaded, Outcome, PlayEnded, PlayStarted, RunEnded, RunStarted
from ._model.records import Outline, Step
from ._options import PLAY_OPTIONS, TRACE_OPTIONS
from ._render.commentary import Commentary
from ._render.diagnostics import diagnostic
from ._render.recap import Recap
from ._render.text import Line
from ._review import Review
from ._rules.baseline import Baseline, load_baseline
from ._rules.checker import Checker, unknown_rules
from ._trace.history import History
from ._trace.writer import TraceWriter


class Keeper(Protocol):
    """The ledger's side of a run."""

    def hear(self, event: Event) -> None: ...
    def write_ahead(self, host: str, step: Step) -> None: ...
    def one_commit(self) -> AbstractContextManager[None]: ...
    def closing_lines(self) -> list[Line]: ...
    def lose_track(self) -> None: ...


def _mark_as_in_ledger(event: Event) -> None:
    if isinstance(event, Outcome):
        event.in_ledger = any(root.can_be_owed for each in event.notifiers if not each.simulated for root in each.roots)


class Session:
    """One `ansible-playbook` process. Each playbook that it is given is a run."""

    def __init__(self) -> None:
        self.options = environment.configured_options()
        self.terminal = environment.Terminal()
        # Core reports loop items from a second thread.
        self.lock = threading.RLock()
        self.backlog = Backlog()
        self.source: object | None = None
        self.tracing = False
        self.make_keeper: Callable[[Session], Keeper | None] | None = None
        self.feed: PlayFeed | None = None
        self.review: Review | None = None
        self.run_id: str | None = None
        self.refused = False
        # Set once our own code has failed. The run then goes on as stock Ansible's.
        self.broken = False
        self.config_errors: list[str] = []
        self.listeners: list[Callable[[Event], None]] = []
        self._running = False
        self._keeper: Keeper | None = None
        self._writer: TraceWriter | None = None
        self._recap = Recap(self.terminal.verbose)
        self._commentary = Commentary(self.terminal.show, False)
        self._batches: Counter[str] = Counter()
        self._outlines: list[Outline] = []
        self._playbook: Any = None
        self._pid = os.getpid()
        atexit.register(self._at_exit)

    @contextmanager
    def guard(self, in_turn: bool = True) -> Iterator[None]:
        """Our own failure must not break the run. Work that is `in_turn` comes after the backlog."""
        with self.lock:
            if in_turn and self.backlog.calls:
                self.work_off_backlog()
            try:
                yield
            except Exception as error:
                self._break_off(error)

    def work_off_backlog(self) -> None:
        with self.guard(in_turn=False), self._keeper.one_commit() if self._keeper else nullcontext():
            self.backlog.work_off()

    def write_ahead(self, host: str, step: Step) -> None:
        """The one part of a task's start that cannot wait in the backlog."""
        if self._keeper:
            with self.guard(in_turn=False):
                self._keeper.write_ahead(host, step)

    def _break_off(self, error: Exception) -> None:
        if not self.broken:
            self.terminal.warn(f"stopped following this run: {type(error).__name__}: {error}")
            self.terminal.debug(traceback.format_exc())
        self.broken, self.feed, self.backlog = True, None, Backlog()
        if self._keeper:
            self._keeper.lose_track()

    def emit(self, event: Event) -> None:
        for listener in tuple(self.listeners):
            listener(event)

    def begin_run(self, playbook: Any) -> None:
        self.end_run()
        if not environment.is_worth_following(playbook):
            return
        self._running, self._playbook, self.refused = True, playbook, False
        if self.make_keeper and not self._keeper:
            self._keeper = self.make_keeper(self)
        if problem := missing_hooks():
            raise BelfryError(problem)
        if environment.defaults_to_our_strategy():
            # It would at its first play, which is too late for the collection that a large outline sets off.
            freeze_heap()
        self._outlines = self._read_ahead(playbook.get_plays(), environment.argument("start_at_task"))
        self._recap = Recap(self.terminal.verbose)
        self._commentary = Commentary(self.terminal.show, self.tracing and self.terminal.verbose)
        self.listeners = [self._commentary.hear, self._recap.hear, self._show_finding]
        if self.tracing:
            self._writer = self._writer or self._make_writer()
            history = History(self.options, environment.scope(self.options), self.emit)
            self.listeners = [history.hear, self._writer.hear, *self.listeners]
        if self._keeper:
            self.listeners = [_mark_as_in_ledger, *self.listeners, self._keeper.hear]
        path = environment.playbook_path(playbook)
        self.run_id = uuid.uuid4().hex
        self.emit(RunStarted(self.run_id, shown_path(path), bool(environment.argument("check")), self._outlines))
        if self.tracing:
            self.start_review()

    def _make_writer(self) -> TraceWriter:
        for problem in self.options.problems_with(*TRACE_OPTIONS):
            self.terminal.warn(problem)
        about = {"ansible_core": CORE_VERSION, "scope": environment.scope(self.options)}
        return TraceWriter(self.options, about, mask_secrets, self.terminal.warn)

    def _read_ahead(self, plays: list[Any], start_at: str | None = None) -> list[Outline]:
        folder = environment.playbook_folder(self._playbook)
        try:
            return isolated(lambda: outline_plays(plays, folder, start_at))
        except BelfryError as error:
            self.terminal.warn(f"could not check the playbook ahead ({error}); tasks are checked as they start")
            return [bare_outline(play) for play in plays]

    def start_review(self) -> Review:
        if self.review is None:
            folder = environment.playbook_folder(self._playbook)
            self.config_errors = self.options.problems_with(*PLAY_OPTIONS)
            try:
                baseline = load_baseline(self.options.baseline, folder)
            except BelfryError as error:
                baseline = Baseline()
                self.config_errors.append(str(error))
            for problem in (*self.config_errors, *unknown_rules(self.options)):
                self.terminal.warn(problem)
            self.review = Review(Checker(self.options, baseline, for_run=True), self._outlines, self.emit)
            self.review.check_playbook()
            self.listeners.append(self.review.hear)
            if self.feed:
                self.review.begin_play(self.feed.live)
        return self.review

    def _show_finding(self, event: Event) -> None:
        # The recap tells of a loss, and notes would crowd a quiet run.
        if isinstance(event, Found):
            finding = event.finding
            quiet = finding.severity == "note" or (finding.rule == "lost-handler" and self.tracing)
            if self.terminal.verbose or not quiet:
                self.terminal.show([Line(""), *diagnostic(finding)], stderr=True)

    def begin_play(self, play: Any) -> None:
        self.end_play()
        if not self._running:
            return
        uid = environment.play_uid(play)
        outline = next((each for each in self._outlines if each.uid == uid), None) or bare_outline(play)
        if not environment.has_hosts(play):
            return
        if outline.unreached:
            key, (outline,) = outline.key, self._read_ahead([environment.original_of(play, self._playbook)])
            outline.key = key
            self._outlines = [outline if each.uid == uid else each for each in self._outlines]
            if self.review:
                self.review.replace_outline(outline)
        outline.strategy = text(play.strategy)
        live = LivePlay(play, outline)
        self.feed = PlayFeed(live, self.emit)
        self._batches[uid] += 1
        if self.review:
            self.review.begin_play(live)
        self.emit(PlayStarted(outline, text(play.get_name()), self._batches[uid], list(live.hosts)))
        if self._writer and self._batches[uid] == 1:
            self._writer.hear(HandlersLoaded(live.table().handlers))

    def end_play(self, interrupted: bool = False) -> None:
        if self.feed is None:
            return
        for step in self.feed.render_unreported() if interrupted and self.review else ():
            self._explain_fatal_notify(step)
        self.feed.close(interrupted)
        self.emit(PlayEnded())
        self.feed = None

    def _explain_fatal_notify(self, step: Step) -> None:
        """Core stops the run at a notify that nothing answers, and sends no result for that task."""
        table = required(self.feed).live.table()
        for name in (name for entry in step.notify if not entry.literal for name in entry.guess):
            if not table.resolve(name) and not table.may_yet_answer(name):
                required(self.review).report_unanswered(step, name)

    def end_run(self, interrupted: bool = False) -> None:
        if not self._running:
            return
        self.end_play(interrupted)
        self._running = False
        self.emit(RunEnded(interrupted, self.refused))
        self._playbook, self._outlines, self.review, self.listeners = None, [], None, []
        self._show_recap(interrupted)

    def _show_recap(self, interrupted: bool) -> None:
        owed = self._keeper.closing_lines() if self._keeper else []
        self._recap.kept = bool(owed)
        if self.broken or not (self.tracing or owed):
            return
        if self._recap.is_quiet and not owed:
            self.terminal.show([self._recap.one_line(self.refused, interrupted)])
            return
        lines = [self.terminal.banner("HANDLER RECAP"), *(self._recap.lines() if self.tracing else ()), *owed]
        if self._writer and self._writer.path:
            lines.append(Line(f"trace: {shown_path(self._writer.path)}"))
        self.terminal.show([*lines, Line("")])

    def abandon(self) -> None:
        """The run stops before it has begun, so there is nothing to recap."""
        self._running = False

    def _at_exit(self) -> None:
        """Core sends no stats event after Ctrl-C or a fatal error."""
        if os.getpid() == self._pid:
            with self.guard():
                self.end_run(interrupted=True)


_sessions: list[Session] = []


def current_run_id() -> str | None:
    return _sessions[0].run_id if _sessions else None


def current_session() -> Session:
    if not _sessions:
        _sessions.append(Session())
    return _sessions[0]
