"""Runs a copy of a task in check mode, and keeps its result from core and from every callback."""

import time
from typing import Any, NamedTuple

from ansible.errors import AnsibleError
from ansible.template import Templar
from ansible.utils.vars import get_unique_id

from ..._features.timing.prediction import ACT_IN_CHECK_MODE, GIVE_NO_OUTPUT, DryItem, predicted_notifications
from ..._model.records import Step
from ..._steps.modules import short_module_name
from ..._templates.scanner import variables_in_expression
from .. import patches
from ..compat import C, as_list, task_of, text
from ..following.core_play import CorePlay
from ..reading.describe import notification_names, registered_by
from .raw_results import ResultQueue, parts_of

_SIGNS_OF_A_CHANGE = ("changed", "skipped", "failed", "unreachable")


class DryRun(NamedTuple):
    uid: str
    step: Step
    hosts: list[Any]
    # Check mode says nothing about what the task would do.
    is_uninformative: bool


class DryRunner:
    def __init__(self, strategy: Any, play: CorePlay, play_context: Any, queue: ResultQueue) -> None:
        self._strategy, self._play, self._play_context, self._queue = strategy, play, play_context, queue
        self._send_callback = strategy._tqm.send_callback
        self._unfinished: dict[str, DryRun] = {}

    def start(self, task: Any, step: Step, hosts: list[Any]) -> DryRun:
        """Its hosts count as busy until `finish`, but core waits for no result."""
        hosts = [] if step.effects.never_changes else [host for host in hosts if not self._role_is_done(task, host)]
        if hosts and self._play.lockstep and task.run_once and self._render(task.run_once, task, hosts[0]):
            hosts = hosts[:1]
        strategy, copy = self._strategy, _in_check_mode(task)
        self._queue.dry_results[copy._uuid] = {}
        patches.replace(strategy._tqm, "send_callback", self._send_unless_dry, "timing")
        self._unfinished[copy._uuid] = dry_run = DryRun(copy._uuid, step, hosts, _is_bare_command(task))
        pending = strategy._pending_results
        try:
            for host in hosts:
                strategy._blocked_hosts[host.name] = True
                strategy._queue_task(host, copy, self._variables(copy, host), self._play_context)
        finally:
            strategy._pending_results = pending
        return dry_run

    def is_done(self, dry_run: DryRun) -> bool:
        if len(self._queue.dry_results[dry_run.uid]) == len(dry_run.hosts) or self._strategy._tqm._terminated:
            return True
        if self._strategy._tqm.has_dead_workers():
            raise AnsibleError("A worker was found in a dead state")
        getattr(self._strategy, "_process_rpc_queue", lambda: None)()
        return False

    def finish(self, dry_run: DryRun) -> dict[str, tuple[str, ...]]:
        """Waits for the results. Returns, by host, what the task is going to notify."""
        while not self.is_done(dry_run):
            time.sleep(C.DEFAULT_INTERNAL_POLL_INTERVAL)
        results = self._queue.dry_results.pop(dry_run.uid)
        self._free_hosts(dry_run)
        if not self._queue.dry_results:
            patches.replace(self._strategy._tqm, "send_callback", self._send_callback, "timing")
        return {text(host): _prediction(result, dry_run) for host, result in results.items()}

    def abandon(self) -> None:
        """`free` would wait for ever on a host that counts as busy."""
        for dry_run in list(self._unfinished.values()):
            self._free_hosts(dry_run)

    def _free_hosts(self, dry_run: DryRun) -> None:
        self._unfinished.pop(dry_run.uid, None)
        for host in dry_run.hosts:
            self._strategy._blocked_hosts.pop(host.name, None)
            self._strategy._queued_task_cache.pop((host.name, dry_run.uid), None)

    def _role_is_done(self, task: Any, host: Any) -> bool:
        """Core 2.16 passes over the task of a role that has already run only after it has picked that task."""
        if task._role is None or task._role._metadata.allow_duplicates is not False:
            return False
        return bool(self._strategy._get_cached_role(task, self._play.core).has_run(host))

    def _variables(self, task: Any, host: Any) -> Any:
        variables = self._play.task_variables(task, host)
        self._strategy.add_tqm_variables(variables, play=self._play.core)
        return variables

    def _render(self, value: object, task: Any, host: Any) -> Any:
        return Templar(loader=self._play.core.get_loader(), variables=self._variables(task, host)).template(value)

    def _send_unless_dry(self, method: str, *args: Any, **kwargs: Any) -> None:
        tasks = (task_of(arg) if hasattr(arg, "task") or hasattr(arg, "_task") else arg for arg in args)
        if not any(getattr(each, "_uuid", None) in self._queue.dry_results for each in tasks):
            self._send_callback(method, *args, **kwargs)


def _in_check_mode(task: Any) -> Any:
    copy = task.copy(exclude_parent=True)
    copy._parent, copy._uuid = task._parent, get_unique_id()
    copy.check_mode, copy.diff, copy.async_val, copy.until, copy.retries = True, False, 0, [], 0
    module = short_module_name(text(task.action))
    if module in GIVE_NO_OUTPUT and _reads_own_result(task):
        copy.changed_when = []
    if module in ACT_IN_CHECK_MODE:
        # A `debug` task still shows what its `when`, its loop and its `notify` give.
        copy.action, copy.args, copy.changed_when, copy.failed_when = "ansible.builtin.debug", {}, [True], []
    return copy


def _is_bare_command(task: Any) -> bool:
    """In check mode, core may report such a command as skipped or as unchanged, whatever it would do."""
    is_command = short_module_name(text(task.action)) in GIVE_NO_OUTPUT
    own_verdict = task.changed_when and not _reads_own_result(task)
    return is_command and not own_verdict and not task.args.keys() & {"creates", "removes", "_variable_params"}


def _reads_own_result(task: Any) -> bool:
    return bool({"_task", *registered_by(task)} & variables_in_expression(as_list(task.changed_when)))


def _prediction(result: Any, dry_run: DryRun) -> tuple[str, ...]:
    items = [
        DryItem(
            dry_run.is_uninformative or any(map(part.get, _SIGNS_OF_A_CHANGE)), notification_names(part.get("notify"))
        )
        for part in parts_of(result)
        if part.get("false_condition") is None
    ]
    return predicted_notifications(dry_run.step, items)
