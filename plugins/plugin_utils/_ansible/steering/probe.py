"""Predicts whether a task will change, by running a copy in check mode whose result core never sees."""

import time
from typing import Any, NamedTuple

from ansible.errors import AnsibleError
from ansible.template import Templar
from ansible.utils.vars import get_unique_id

from ..._model.records import Step
from ..._steps.modules import module_of
from ..._templates.scanner import variables_in_expression
from ..compat import C, as_list, task_of, text
from ..reading.describe import notification_names, registered_by
from .raw_results import ResultQueue, parts_of


class Probe(NamedTuple):
    uid: str
    step: Step
    hosts: list[Any]
    # Check mode says nothing about what the task would do.
    is_blind: bool


class Prober:
    def __init__(self, strategy: Any, iterator: Any, play_context: Any, queue: ResultQueue) -> None:
        self._strategy, self._iterator, self._play_context, self._queue = strategy, iterator, play_context, queue
        self._send_callback = strategy._tqm.send_callback
        self._open: dict[str, Probe] = {}

    def start(self, task: Any, step: Step, hosts: list[Any], lockstep: bool) -> Probe:
        """Its hosts count as busy until `finish`, but core waits for no result."""
        hosts = [] if step.effects.never_changes else [host for host in hosts if not self._role_is_done(task, host)]
        if hosts and lockstep and task.run_once and self._render(task.run_once, task, hosts[0]):
            hosts = hosts[:1]
        strategy, copy = self._strategy, self._copy(task)
        self._queue.probed[copy._uuid], strategy._tqm.send_callback = {}, self._send_unless_of_probe
        self._open[copy._uuid] = probe = Probe(copy._uuid, step, hosts, _may_do_anything(task))
        pending = strategy._pending_results
        try:
            for host in hosts:
                strategy._blocked_hosts[host.name] = True
                strategy._queue_task(host, copy, self._variables(copy, host), self._play_context)
        finally:
            strategy._pending_results = pending
        return probe

    def is_done(self, probe: Probe) -> bool:
        if len(self._queue.probed[probe.uid]) == len(probe.hosts) or self._strategy._tqm._terminated:
            return True
        if self._strategy._tqm.has_dead_workers():
            raise AnsibleError("A worker was found in a dead state")
        getattr(self._strategy, "_process_rpc_queue", lambda: None)()
        return False

    def finish(self, probe: Probe) -> dict[str, tuple[str, ...]]:
        """For each host where the task will or may change, what it will notify."""
        while not self.is_done(probe):
            time.sleep(C.DEFAULT_INTERNAL_POLL_INTERVAL)
        results = self._queue.probed.pop(probe.uid)
        self._release(probe)
        if not self._queue.probed:
            self._strategy._tqm.send_callback = self._send_callback
        return {text(name): names for name, result in results.items() if (names := _will_notify(result, probe))}

    def abandon(self) -> None:
        """Free the hosts of every probe. Results that are still to come are kept from core."""
        for probe in list(self._open.values()):
            self._release(probe)

    def _release(self, probe: Probe) -> None:
        del self._open[probe.uid]
        for host in probe.hosts:
            self._strategy._blocked_hosts.pop(host.name, None)
            self._strategy._queued_task_cache.pop((host.name, probe.uid), None)

    def _role_is_done(self, task: Any, host: Any) -> bool:
        """Core 2.16 passes over such a task only after it has been picked."""
        if task._role is None or task._role._metadata.allow_duplicates is not False:
            return False
        return bool(self._strategy._get_cached_role(task, self._iterator._play).has_run(host))

    def _variables(self, task: Any, host: Any) -> Any:
        strategy, play = self._strategy, self._iterator._play
        cached = {"_hosts": strategy._hosts_cache, "_hosts_all": strategy._hosts_cache_all}
        variables = strategy._variable_manager.get_vars(play=play, host=host, task=task, **cached)
        strategy.add_tqm_variables(variables, play=play)
        return variables

    def _render(self, value: object, task: Any, host: Any) -> Any:
        return Templar(loader=self._strategy._loader, variables=self._variables(task, host)).template(value)

    def _copy(self, task: Any) -> Any:
        probe = task.copy(exclude_parent=True)
        probe._parent, probe._uuid = task._parent, get_unique_id()
        probe.check_mode, probe.diff, probe.async_val, probe.until, probe.retries = True, False, 0, [], 0
        module = module_of(text(task.action))
        if module.silent_in_check_mode and _reads_own_result(task):
            probe.changed_when = []
        if module.acts_in_check_mode:
            # All that is left to learn is its `when`, its loop and its `notify`.
            probe.action, probe.args, probe.changed_when, probe.failed_when = "ansible.builtin.debug", {}, [True], []
        return probe

    def _send_unless_of_probe(self, method: str, *args: Any, **kwargs: Any) -> None:
        tasks = (task_of(arg) if hasattr(arg, "task") or hasattr(arg, "_task") else arg for arg in args)
        if not any(getattr(each, "_uuid", None) in self._queue.probed for each in tasks):
            self._send_callback(method, *args, **kwargs)


def _may_do_anything(task: Any) -> bool:
    """Whether it is a bare command. Core may report one as skipped in check mode, or as unchanged."""
    is_command = module_of(text(task.action)).silent_in_check_mode
    own_verdict = task.changed_when and not _reads_own_result(task)
    return is_command and not own_verdict and not task.args.keys() & {"creates", "removes", "_variable_params"}


def _reads_own_result(task: Any) -> bool:
    return bool({"_task", *registered_by(task)} & variables_in_expression(as_list(task.changed_when)))


def _will_notify(result: Any, probe: Probe) -> tuple[str, ...]:
    """A probe that failed, or that check mode skipped, predicts nothing. To be safe, that counts as a change."""
    ran = [part for part in parts_of(result) if part.get("false_condition") is None]
    step, flags = probe.step, ("changed", "skipped", "failed", "unreachable")
    changing = [part for part in ran if probe.is_blind or any(map(part.get, flags))]
    literal = [entry.text for entry in step.notify if entry.literal]
    sources = changing if step.declared.changed_items_only or not changing else ran
    return tuple(dict.fromkeys(name for part in sources for name in notification_names(part.get("notify")) or literal))
