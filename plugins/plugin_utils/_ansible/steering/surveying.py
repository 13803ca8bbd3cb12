"""Turns a run into `belfry stale`. No task reaches a worker unless `SurveyedPlay` hands it on."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleError
from ansible.executor.task_queue_manager import TaskQueueManager
from ansible.playbook.handler import Handler
from ansible.playbook.task import Task
from ansible.plugins.loader import lookup_loader, module_loader
from ansible.plugins.strategy import StrategyBase

from ..._features.host_evidence.evidence import MODULE
from ..._model.dispatch import Dispatcher
from ..._model.errors import BelfryError
from ..._templates.scanner import is_pure, only_reads
from .. import patches
from ..compat import host_of, name_of, task_of, text
from ..environment import argument
from ..following.follower import Follower
from ..private_names import lacking_to_survey
from ..reading.places import shown_path
from ..terminal import Terminal
from .surveyed_play import Judge, SurveyedPlay, matters
from .task_selection import Tags, select_tasks


class _NoListeners:
    """The follower is used only to read the plays."""

    def prepare_run(self, playbook_folder: str) -> None: ...
    def stop_without_ledger(self) -> None: ...

    def lose_track(self, error: Exception) -> None:
        raise error

    def must_fail(self) -> bool:
        return False

    def is_tracing(self) -> bool:
        return False


class Surveyor:
    def __init__(self, judge: Judge, playbook_ended: Callable[[], None] | None) -> None:
        self.follower = Follower(Dispatcher(), Terminal(aside=True), _NoListeners())
        self.playbook = ""
        self.has_had_a_host = False
        # Core has taken these out of the run, as it does when it cannot load an include.
        self.lost_hosts: set[str] = set()
        self._judge, self._playbook_ended = judge, playbook_ended
        self._unknown: dict[str, set[str]] = defaultdict(set)
        self._unreachable: set[str] = set()
        # The uids of the tasks whose failure the playbook itself ignores, and of the plays that `end_play` has ended.
        self._may_fail: set[str] = set()
        self._ended_plays: set[str] = set()
        self._batch: SurveyedPlay | None = None

    def take_over(self, tags: Tags | None = None) -> None:
        """`tags` stand in for those that the run was given to select and to skip."""
        if problem := lacking_to_survey(TaskQueueManager, Task, StrategyBase):
            raise BelfryError(problem)
        patches.wrap(StrategyBase, "_queue_task", self._queue_task, "stale")
        patches.wrap(StrategyBase, "_execute_meta", self._execute_meta, "stale")
        patches.wrap(StrategyBase, "get_hosts_left", self._get_hosts_left, "stale")
        patches.wrap(lookup_loader, "get", _load_lookup, "stale")
        patches.wrap(TaskQueueManager, "send_callback", self._send_callback, "stale")
        select_tasks("stale", tags, _keep)

    def _get_hosts_left(self, stock: Any, strategy: Any, iterator: Any) -> Any:
        if self._batch:
            self._batch.use_strategy(strategy, iterator)
        return stock(strategy, iterator)

    def _queue_task(self, stock: Any, strategy: Any, host: Any, task: Any, variables: Any, context: Any) -> None:
        if self._batch and not isinstance(task, Handler):
            if task.ignore_errors is True:
                self._may_fail.add(task._uuid)
            variables["ansible_check_mode"] = False
            self._batch.task_reached(
                name_of(host), task, variables, lambda copy, given: stock(strategy, host, copy, dict(given), context)
            )

    def _execute_meta(self, stock: Any, strategy: Any, task: Any, context: Any, iterator: Any, host: Any) -> Any:
        meta = self._batch and self._batch.meta_reached(name_of(host), task)
        if meta == "end_play":
            self._ended_plays.add(iterator._play._uuid)
        return stock(strategy, task, context, iterator, host) if task.implicit or meta == "end_role" else []

    def _send_callback(self, _stock: Any, _manager: Any, event: str, *args: Any, **_keywords: Any) -> None:
        """No callback hears of this run, since it is none that they should show, log or record."""
        if event == "v2_playbook_on_start":
            self._begin_playbook(args[0])
        elif event == "v2_playbook_on_play_start":
            self._begin_play(args[0])
        elif event == "v2_playbook_on_stats":
            self._end_play()
            self.follower.end_run()
            self.lost_hosts |= set(map(text, args[0].failures))
            if self._playbook_ended:
                self._playbook_ended()
        elif event in ("v2_runner_on_failed", "v2_runner_on_unreachable") and self._batch:
            host, task = name_of(host_of(args[0])), task_of(args[0])
            if event == "v2_runner_on_unreachable" and not task.delegate_to:
                self._unreachable.add(host)
            self._batch.task_failed(host, task, event == "v2_runner_on_failed" and task._uuid in self._may_fail)

    def _begin_playbook(self, playbook: Any) -> None:
        if argument("step") or argument("start_at_task"):
            raise AnsibleError("`stale` takes neither --step nor --start-at-task")
        if not module_loader.has_plugin(MODULE):
            raise AnsibleError(f"Ansible does not find {MODULE}; install or upgrade the collection with ansible-galaxy")
        self.playbook = shown_path(text(playbook._file_name))
        self.follower.begin_run(playbook)

    def _begin_play(self, play: Any) -> None:
        self._end_play()
        self.follower.begin_play(play)
        # Another strategy might start a task without passing through `_queue_task`.
        play.strategy, play.max_fail_percentage, play.any_errors_fatal = "ansible.builtin.linear", None, False
        if followed := self.follower.followed:
            self.has_had_a_host = True
            self._batch = SurveyedPlay(followed.play, self._unknown, self._unreachable, self._judge)
            if play._uuid in self._ended_plays:
                self._batch.ended.update(followed.play.hosts)

    def _end_play(self) -> None:
        batch, self._batch = self._batch, None
        if batch:
            batch.close()


def _keep(task: Any) -> bool:
    task.any_errors_fatal = False
    return matters(task)


def _load_lookup(stock: Any, name: str, *args: Any, **keywords: Any) -> Any:
    """Workers inherit this. `template` is safe here, since the lookups in a template come this way too."""
    short = text(name).removeprefix("ansible.builtin.").removeprefix("ansible.legacy.")
    is_harmless = is_pure(short) or only_reads(short) or short == "template"
    if not is_harmless or lookup_loader.find_plugin_with_context(name).plugin_resolved_collection != "ansible.builtin":
        raise AnsibleError(f"`belfry stale` does not run the lookup `{name}`, which may have an effect")
    return stock(name, *args, **keywords)
