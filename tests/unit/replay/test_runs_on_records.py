"""Recording, replaying and settling, with a real tracker and a real ledger but no Ansible."""

from itertools import count

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._app.ledger_features import LedgerFeatures
from ansible_collections.belfry.handlers.plugins.plugin_utils._app.ledger_play import LedgerPlay
from ansible_collections.belfry.handlers.plugins.plugin_utils._ledger.cache import LedgerCache
from ansible_collections.belfry.handlers.plugins.plugin_utils._ledger.debt import State
from ansible_collections.belfry.handlers.plugins.plugin_utils._ledger.sqlite import SqliteStore
from ansible_collections.belfry.handlers.plugins.plugin_utils._model import events, orders
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.options import Options
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.play import RunningPlay
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.resolver import HandlerTable
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.results import Result
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.scope import Scope
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.tracker import Tracker
from ansible_collections.belfry.handlers.plugins.plugin_utils._replay.context import Context
from ansible_collections.belfry.handlers.plugins.plugin_utils._replay.fingerprinter import Fingerprinter
from ansible_collections.belfry.handlers.plugins.plugin_utils._replay.matching import Names
from unit.builders import command, outline, service, step

DRAIN, RESTART, UNDRAIN = (
    command("drain", "./pool out"),
    service("restart", "restarted"),
    command("undrain", "./pool in"),
)
WRITE, MIGRATE = step("write", "drain", "restart", "undrain"), step("migrate")
PLAY = outline([WRITE, MIGRATE], [DRAIN, RESTART, UNDRAIN])
ALL = ["drain", "restart", "undrain"]
_runs = count(1)


class NoHolds:
    def __getattr__(self, _name):
        return lambda *_args, **_kwargs: False


class Run:
    """One run on the host `web`. To the next, it is a process that has ended."""

    def __init__(self, path):
        self.ledger = LedgerCache(SqliteStore(str(path), migrates=True), Scope("test"), pytest.fail)
        self.ledger.process = f"elsewhere {next(_runs)} 0"
        self.ledger.read(["web"])
        play = RunningPlay(PLAY, hosts=["web"], table=HandlerTable(PLAY.handler_blocks))
        self.tracker = Tracker(lambda: play.table, self._hear)
        self.context = Context(self.ledger, Options(), pytest.fail, lambda: {"user": "ana"}, plays=[PLAY])
        parts = Names(play, "site.yml", str), Fingerprinter(play, "salt", lambda value: value)
        self.play = LedgerPlay(self.context, self.tracker, *parts, LedgerFeatures(self.context), None, NoHolds(), False)

    def _hear(self, event):
        if isinstance(event, orders.Arm):
            self.tracker.notify(event.notification)
        elif isinstance(event, orders.Withdraw):
            self.tracker.withdraw(event.host, event.handler, event.notifications)
        self.play.hear(event)

    def start(self, task):
        self._hear(events.StepAnnounced(task))
        self.tracker.step_started("web", task)

    def do(self, task, status="ok", changed=False):
        self.start(task)
        self.tracker.step_finished("web", task, Result(status, changed, tuple(each.text for each in task.notify)))

    def flush(self, failing=None, killed_in=None):
        """The names of the handlers that succeed."""
        self._hear(events.FlushNear())
        self.tracker.handler_armed("web")
        ran = []
        for each in (each for each in PLAY.handlers if each in self.tracker.host("web").due):
            if each is killed_in:
                self.start(each)
                break
            self.do(each, "failed" if each is failing else "ok")
            if each is failing:
                break
            ran.append(each.name)
        return ran

    def end(self):
        self.tracker.close()
        self.play.close()

    @property
    def stored(self):
        return {debt.terms.handler.name: debt for debt in self.ledger.store.debts("test")}

    @property
    def conditions(self):
        return {debt.terms.handler.name: keep.condition for debt, keep in self.context.verdicts.kept.items()}


@pytest.fixture
def run(tmp_path):
    return lambda: Run(tmp_path / "ledger.db")


def rerun(run, tasks=PLAY.tasks, **flush):
    for task in tasks:
        run.do(task)
    ran = run.flush(**flush)
    run.end()
    return ran


def test_a_debt_is_a_doubt_before_its_task_reports_and_is_gone_once_its_handler_has(run):
    first = run()
    first.start(WRITE)
    assert [debt.in_doubt for debt in first.stored.values()] == [True] * 3
    first.tracker.step_finished("web", WRITE, Result("ok", True, tuple(ALL)))
    assert [(debt.in_doubt, debt.state) for debt in first.stored.values()] == [(False, State.PENDING)] * 3
    assert (rerun(first, [MIGRATE]), first.stored) == (ALL, {})


def test_an_unchanged_task_leaves_nothing(run):
    first = run()
    assert (rerun(first), first.stored) == ([], {})


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_loss_is_replayed_whole_once_the_task_that_stopped_the_host_has_passed(run, is_killed):
    first = run()
    first.do(WRITE, changed=True)
    if is_killed:
        first.start(MIGRATE)
    else:
        first.do(MIGRATE, "failed")
        first.end()
    second = run()
    assert (rerun(second, [WRITE]), second.conditions) == ([], dict.fromkeys(ALL, 2))
    third = run()
    assert (rerun(third), third.stored) == (ALL, {})


def test_what_follows_a_drain_that_has_run_is_kept_until_a_new_change_settles_it(run):
    first = run()
    first.do(WRITE, changed=True)
    assert rerun(first, [MIGRATE], failing=RESTART) == ["drain"]
    second = run()
    assert (rerun(second), second.conditions) == ([], {"restart": 4, "undrain": 4})
    third = run()
    third.do(WRITE, changed=True)
    assert (rerun(third, [MIGRATE]), third.stored) == (ALL, {})


def test_a_kill_inside_an_opaque_handler_leaves_a_doubt_that_keeps_its_loss(run):
    first = run()
    first.do(WRITE, changed=True)
    first.do(MIGRATE)
    first.flush(killed_in=DRAIN)
    second = run()
    assert (rerun(second), second.conditions) == ([], {"drain": 1, "restart": 4, "undrain": 4})


def test_a_replay_that_fails_is_marked_so_that_the_next_lets_its_run_finish(run):
    first = run()
    first.do(WRITE, changed=True)
    first.end()
    second = run()
    assert rerun(second, failing=DRAIN) == []
    assert [second.stored[name].state for name in ALL] == [State.FAILING, State.SUSPECT, State.SUSPECT]
