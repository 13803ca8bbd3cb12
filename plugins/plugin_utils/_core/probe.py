"""Predicts whether a task will change, by running a copy in check mode whose result core never sees."""

from __future__ import annotations

import time
from typing import Any

from ansible.errors import AnsibleError
from ansible.template import Templar
from ansible.utils.vars import get_unique_id

from .._model.effects import short_module_name
from .._model.records import Step
from .._model.templates import variables_in_expression
from .compat import C, as_list, task_of, text
from .describe import notification_names, registered_by
from .raw_results import ResultQueue, parts_of

# These act on the controller even in check mode.
_UNSAFE_TO_PROBE = ("add_host", "group_by", "pause")
# In check mode these say whether they would run, but give `changed_when` no output to judge.
_GIVE_NO_OUTPUT = ("command", "shell", "script", "win_command", "win_shell")


class Prober:
    def __init__(self, strategy: Any, iterator: Any, play_context: Any, queue: ResultQueue) -> None:
        self._strategy, self._iterator, self._play_context, self._queue = strategy, iterator, play_context, queue

    def predict(self, task: Any, step: Step, hosts: list[Any], lockstep: bool) -> dict[str, tuple[str, ...]]:
        """For each host where the task will or may change, what it will notify."""
        hosts = [host for host in hosts if not self._role_is_done(task, host)]
        if not hosts or step.effects.never_changes:
            return {}
        if lockstep and task.run_once and self._render(task.run_once, task, hosts[0]):
            hosts = hosts[:1]
        results = self._run(self._copy(task), hosts)
        return {text(name): names for name, result in results.items() if (names := _will_notify(result, step))}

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
        module = short_module_name(text(task.action))
        own_result = {"_task", *registered_by(task)}
        if module in _GIVE_NO_OUTPUT and own_result & variables_in_expression(as_list(task.changed_when)):
            probe.changed_when = []
        if module in _UNSAFE_TO_PROBE:
            # All that is left to learn is its `when`, its loop and its `notify`.
            probe.action, probe.args, probe.changed_when, probe.failed_when = "ansible.builtin.debug", {}, [True], []
        return probe

    def _run(self, probe: Any, hosts: list[Any]) -> dict[str, Any]:
        strategy, manager, queue = self._strategy, self._strategy._tqm, self._queue
        send_callback = manager.send_callback

        def send_unless_probe(method: str, *args: Any, **kwargs: Any) -> None:
            tasks = (task_of(arg) if hasattr(arg, "task") or hasattr(arg, "_task") else arg for arg in args)
            if not any(getattr(each, "_uuid", None) == probe._uuid for each in tasks):
                send_callback(method, *args, **kwargs)

        queue.probe_uid, queue.probed, manager.send_callback = probe._uuid, {}, send_unless_probe
        pending = strategy._pending_results
        try:
            for host in hosts:
                strategy._queue_task(host, probe, self._variables(probe, host), self._play_context)
            while len(queue.probed) < len(hosts) and not manager._terminated:
                if manager.has_dead_workers():
                    raise AnsibleError("A worker was found in a dead state")
                getattr(strategy, "_process_rpc_queue", lambda: None)()
                time.sleep(C.DEFAULT_INTERNAL_POLL_INTERVAL)
        finally:
            del manager.send_callback
            strategy._pending_results = pending
            for host in hosts:
                strategy._blocked_hosts.pop(host.name, None)
                strategy._queued_task_cache.pop((host.name, probe._uuid), None)
        return {host.name: queue.probed[host.name] for host in hosts if host.name in queue.probed}


def _will_notify(result: Any, step: Step) -> tuple[str, ...]:
    """A probe that failed, or that check mode skipped, predicts nothing. To be safe, that counts as a change."""
    ran = [part for part in parts_of(result) if part.get("false_condition") is None]
    changing = [part for part in ran if any(part.get(flag) for flag in ("changed", "skipped", "failed", "unreachable"))]
    literal = [entry.text for entry in step.notify if entry.literal]
    sources = changing if step.declared.changed_items_only or not changing else ran
    return tuple(dict.fromkeys(name for part in sources for name in notification_names(part.get("notify")) or literal))
