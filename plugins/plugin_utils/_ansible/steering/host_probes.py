"""Runs `service_info` on a host without a task of its own, so that no callback, count or variable shows it.

A probe around a step runs in that step's worker, over its connection. Any other gets a worker that core does not
know of, whose output and result go nowhere.
"""

from __future__ import annotations

import hashlib
import json
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from multiprocessing import Pipe
from multiprocessing.connection import wait
from typing import Any

from ansible.executor.process.worker import WorkerProcess
from ansible.executor.stats import AggregateStats
from ansible.executor.task_executor import TaskExecutor
from ansible.plugins.action import ActionBase
from ansible.plugins.connection import ConnectionBase

from ..._features.host_evidence.evidence import MODULE, read_answer
from ..._features.host_evidence.inquiries import Reply, StepResult, Worker
from ..._features.host_evidence.restarts import Request
from ..._model.errors import BelfryError
from ..._model.probes import Probe, Route
from ..._model.records import Step
from .. import patches
from ..compat import plain, text
from ..environment import argument
from ..following.core_play import CorePlay
from ..following.results import PROBED
from ..private_names import lacking_to_ask
from ..reading.parents import parents_of, roles_of

Inquiry = Callable[[Worker], StepResult]
# The seconds that a probe may take, beyond those for which it watches.
_PATIENCE = 30


class _TimedOut(BaseException):
    """Not an `Exception`, since a connection plugin would catch that and try again."""


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """Core times a task with the same alarm. That clock stands still meanwhile, so a probe cannot use it up."""

    def give_up(*_arguments: object) -> None:
        raise _TimedOut

    left, handler = signal.alarm(0), signal.signal(signal.SIGALRM, give_up)
    signal.alarm(int(seconds))
    try:
        yield
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, handler)
        signal.alarm(left)


class _StepInWorker:
    def __init__(self, plugin: Any, run: Callable[[], StepResult], variables: Any) -> None:
        self._plugin, self._task, self._run, self._variables = plugin, plugin._task, run, variables
        task, connection = self._task, plugin._connection
        self.action, self.args = text(task.action), plain(task.args)
        self.has_followers = bool(task.notify or task.register or "belfry_notify" in task.vars)
        rest = [connection.transport, connection._play_context.remote_addr, task.remote_user, task.environment]
        digest = hashlib.sha256(json.dumps(plain(rest)).encode()).hexdigest()
        self.route = Route(plain(task.delegate_to), bool(task.become), plain(task.become_user), digest)

    def act(self, **other_arguments: object) -> StepResult:
        self._task.args.update(other_arguments)
        return self._run()

    def ask(self, **arguments: Any) -> Reply:
        with suppress(Exception, _TimedOut), _time_limit(_PATIENCE + arguments.get("watch", 0)):
            asked = time.time()
            result = self._plugin._execute_module(MODULE, arguments, task_vars=self._variables)
            answered, answer = time.time(), read_answer(plain(result))
            return Reply(answer, answer.offset(asked, answered))
        return Reply()

    def variable(self, name: str) -> Any:
        try:
            return plain(self._plugin._templar.template(self._variables.get(name)))
        except Exception as error:
            raise ValueError(f"a value that can be rendered ({error})") from None

    def report(self, probe: Probe) -> None:
        # Core sends the task's keywords back with each result.
        self._task.vars = {**self._task.vars, PROBED: json.dumps(probe).encode().hex()}


class _AskingAction:
    """Stands in for a step's action plugin, in that step's worker."""

    def __init__(self, plugin: Any, inquiry: Inquiry) -> None:
        self._plugin, self._inquiry = plugin, inquiry

    def __getattr__(self, name: str) -> Any:
        return getattr(self._plugin, name)

    def run(self, task_vars: Any) -> StepResult:
        """Whatever goes wrong in the inquiry, the step acts only once, and its own result or error stands."""
        ended: list[StepResult | Exception] = []

        def act() -> StepResult:
            try:
                result: StepResult = self._plugin.run(task_vars=task_vars)
            except Exception as error:
                ended.append(error)
                raise
            ended.append(result)
            return result

        with suppress(Exception):
            return self._inquiry(_StepInWorker(self._plugin, act, task_vars))
        ending = ended[0] if ended else act()
        if isinstance(ending, Exception):
            raise ending
        return ending


class _Silence:
    """Stands in for core's queue of results and messages."""

    def __getattr__(self, _name: str) -> Callable[..., None]:
        return lambda *_args, **_kwargs: None


class Prober:
    def __init__(self) -> None:
        if problem := lacking_to_ask(TaskExecutor, WorkerProcess, ActionBase, ConnectionBase):
            raise BelfryError(problem)
        # The task's uid and the host of the next worker, and what that is to do in place of the step.
        self._next: tuple[str, str, Inquiry] | None = None
        # The attributes of one of core's workers, as it was about to start.
        self._model: dict[str, Any] | None = None
        patches.wrap(TaskExecutor, "_get_action_handler_with_module_context", self._load_action, "asking the hosts")
        patches.wrap(WorkerProcess, "start", self._start, "asking the hosts")
        self._stats: Any = None
        patches.wrap(AggregateStats, "increment", self._count, "asking the hosts")

    def plan(self, step: Step, host: str, inquiry: Inquiry | None) -> None:
        """For a step that has just been announced on the host. Core forks its worker next."""
        self._next = (step.uid, host, inquiry) if inquiry else None

    def _start(self, start: Callable[[Any], None], worker: Any) -> None:
        if not isinstance(worker._final_q, _Silence):
            self._model = dict(vars(worker))
        start(worker)

    def _count(self, increment: Callable[..., None], stats: Any, *args: Any) -> None:
        self._stats = stats
        increment(stats, *args)

    def uncount_change(self, host: str) -> None:
        """Takes the result that core has just counted as `changed` out of that column of the PLAY RECAP."""
        self._stats.decrement("changed", host)

    def _load_action(self, load: Callable[..., Any], executor: Any, *args: Any, **kwargs: Any) -> Any:
        plugin, context = load(executor, *args, **kwargs)
        task = plugin._task
        if self._next and self._next[:2] == (task._uuid, executor._host.name):
            is_windows = getattr(plugin._connection._shell, "SHELL_FAMILY", "") == "powershell"
            if not (task.check_mode or task.async_val or is_windows):
                return _AskingAction(plugin, self._next[2]), context
        return plugin, context

    def ask_all(self, play: CorePlay, tasks: Callable[[Step], Any], requests: Sequence[Request]) -> list[Reply]:
        """Asks as many hosts at once as the run has forks. `tasks` gives core's task for a step."""
        replies, waiting = [Reply()] * len(requests), list(enumerate(requests))
        running: dict[Any, tuple[int, Any, float]] = {}
        try:
            while waiting or running:
                while waiting and len(running) < (argument("forks") or 5):
                    index, request = waiting.pop(0)
                    with suppress(Exception):
                        pipe, worker = self._fork(play, tasks(request.step), request)
                        running[pipe] = index, worker, time.monotonic() + 2 * _PATIENCE
                ready = wait(list(running), 1) if running else []
                for pipe in [each for each in running if each in ready or running[each][2] < time.monotonic()]:
                    index, worker, _deadline = running.pop(pipe)
                    with suppress(EOFError, OSError), pipe:
                        replies[index] = pipe.recv() if pipe in ready else Reply()
                    _end(worker, patience=2)
        finally:
            for _index, worker, _deadline in running.values():
                _end(worker, patience=0)
        return replies

    def _fork(self, play: CorePlay, original: Any, request: Request) -> tuple[Any, Any]:
        host, task = play.core_host(request.host), _as_a_probe(original, request.route)
        variables = play.core.get_variable_manager().get_vars(play=play.core, host=host, task=task)
        ours, theirs = Pipe(duplex=False)

        def inquiry(step: Worker) -> StepResult:
            theirs.send(step.ask(**request.arguments))
            return {}

        def run() -> None:
            # This is the child, so the play's own objects stay as they are.
            for owner in (*parents_of(task), *roles_of(task)):
                owner._when = []
            self._next = task._uuid, host.name, inquiry
            type(worker).run(worker)

        worker: Any = object.__new__(WorkerProcess)
        vars(worker).update(
            self._model or {}, _host=host, _task=task, _task_vars=variables, _final_q=_Silence(), run=run
        )
        with theirs:
            worker.start()
        return ours, worker


def _as_a_probe(original: Any, route: Route | None) -> Any:
    """A copy that connects as the step does, once and with no condition."""
    task = original.copy(exclude_parent=True)
    task._parent, task.action, task.args = original._parent, "ansible.builtin.ping", {}
    task.loop = task.loop_with = task.register = task.notify = None
    task.when, task.until, task.changed_when, task.failed_when = [], [], [], []
    task.retries, task.async_val, task.check_mode = 0, 0, False
    if route:
        task.delegate_to, task.become, task.become_user = route[:3]
    return task


def _end(worker: Any, patience: float) -> None:
    worker.join(patience)
    if worker.is_alive():
        worker.terminate()
        worker.join(1)


@cache
def prober() -> Prober:
    return Prober()
