"""One batch of a play under `belfry stale`: decides what becomes of each task, and asks each host at the end."""

import uuid
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, cast

from ansible.playbook.block import Block
from ansible.playbook.task import Task

from ..._features.host_evidence.evidence import MODULE, Answer, read_answer
from ..._features.host_evidence.services import Access, Change, HostSurvey
from ..._model.reasons import Reason, reason
from ..._model.records import SECTIONS
from ..._steps.effects import kinds_of
from ..._steps.modules import gives_facts, module_of, short_module_name
from ..._templates.scanner import reads_in
from ..compat import as_data, meta_of, plain, text
from ..following.changes import HandlerReader, changes_of
from ..following.core_play import CorePlay
from ..following.host_view import HostView
from ..reading.describe import registered_by
from ..reading.parents import parents_of
from ..reading.places import place_of
from ..reading.shadowed_modules import is_namesake

# Takes a task and its variables, and hands them to a worker.
Queue = Callable[[Any, Mapping[str, Any]], None]
Judge = Callable[[CorePlay, HostSurvey, Mapping[Access, Answer | Reason]], None]
_RIGHTS = "become become_user become_method become_flags become_exe remote_user connection port environment"
_ENDS = ("end_host", "end_play", "end_batch")


def may_run(task: Any) -> bool:
    """Whether it is known to change nothing on a host, and a later task may depend on it."""
    action = text(task.action)
    kinds = kinds_of(action, task.args)
    gives_something = kinds != {"look-up"} or task.register or gives_facts(action)
    return kinds <= {"variable", "look-up", "flow"} and bool(gives_something) and not is_namesake(task)


def matters(task: Any) -> bool:
    return bool(task.notify or "belfry_notify" in task.vars or task.register or may_run(task))


def _names_set_by(task: Any) -> set[str]:
    facts = task.args if short_module_name(text(task.action)) == "set_fact" else ()
    return {*registered_by(task), *map(text, facts)} - {"cacheable"}


def _defused(task: Any, **keywords: object) -> Any:
    """A copy that cannot fail its host, notify a handler or wait."""
    copy = task.copy(exclude_parent=True)
    copy._parent = task._parent
    # From here on its keywords are its own, and are not joined with those of its parents.
    copy.squash()
    safe = {"ignore_errors": True, "ignore_unreachable": True, "changed_when": [False], "until": [], "retries": None}
    for name, value in {**safe, "async_val": 0, "throttle": 0, "debugger": "never", **keywords}.items():
        setattr(copy, name, value)
    return copy


class SurveyedPlay:
    """`unknown` has, by host, the variables that tasks which did not run would have set. It outlasts the play."""

    def __init__(self, play: CorePlay, unknown: dict[str, set[str]], unreachable: set[str], judge: Judge) -> None:
        self._play, self._unknown, self._unreachable, self._judge = play, unknown, unreachable, judge
        self._hosts: dict[str, HostSurvey] = {}
        self._unflushed: dict[str, list[Change]] = defaultdict(list)
        self._views: dict[str, dict[Access, HostView]] = defaultdict(dict)
        self._asked: dict[str, dict[Access, str]] = defaultdict(dict)
        # By host, the includes that were followed although a real run might skip them.
        self._doubtful: set[tuple[str, str]] = set()
        self.ended: set[str] = set()
        self._search: Callable[[str], object] = str
        self._markers = {self._add_marker(section): "flush" for section in SECTIONS}
        self._markers |= {self._add_marker("post_tasks"): job for job in ("ask", "judge")}

    def _add_marker(self, section: str) -> str:
        """Adds a task that never runs, but tells us that a host has come to the end of the section."""
        core = self._play.core
        block: Any = Block(play=core)
        block.block = [task := self._new_task(block, "ansible.builtin.debug")]
        setattr(core, section, [*getattr(core, section), block])
        return text(task._uuid)

    def _new_task(self, parent: Any, action: str, **keywords: object) -> Any:
        core, loading = self._play.core, cast(Any, Task).load
        source = {action: {}, "any_errors_fatal": False, "run_once": False, **keywords}
        task = loading(source, block=parent, variable_manager=core.get_variable_manager(), loader=core.get_loader())
        task.implicit = True
        return task

    def _survey(self, host: str) -> HostSurvey:
        return self._hosts.setdefault(host, HostSurvey(host))

    def use_strategy(self, strategy: Any, iterator: Any) -> None:
        self._search = lambda name: list(strategy.search_handlers_by_notification(name, iterator))

    def task_reached(self, host: str, task: Any, variables: Mapping[str, Any], queue: Queue) -> None:
        job = self._markers.get(task._uuid)
        if job == "flush":
            self._flush(host)
        elif job == "ask":
            self._ask(host, queue)
        elif job == "judge":
            self._finish(host)
        if job or host in self.ended:
            return
        view = HostView(task, variables, self._unknown[host])
        if task.notify or "belfry_notify" in task.vars:
            self._unflushed[host] += changes_of(self._play.start(task), view)
        if may_run(task):
            self._run(host, view, queue)
        else:
            self._unknown[host] |= _names_set_by(task)

    def _run(self, host: str, view: HostView, queue: Queue) -> None:
        task, row = view.task, module_of(text(view.task.action))
        if task.loop is None and view.is_skipped() and not task.register:
            return
        is_include = row.kind == "flow"
        is_certain = view.is_certain_to_run() and all((host, p._uuid) not in self._doubtful for p in parents_of(task))
        has_inputs = not view.is_unknown(reads_in(plain([task.args, task.loop, task.delegate_to])))
        can_run = has_inputs and (is_certain or is_include) and (row.is_local or host not in self._unreachable)
        if not can_run:
            self.task_failed(host, task, is_expected=False)
            return
        if not is_certain:
            self._doubtful.add((host, task._uuid))
        self._unknown[host] -= registered_by(task) if task.when else _names_set_by(task)
        args = {name: value for name, value in task.args.items() if name != "cacheable"}
        queue(_defused(task, args=args, when=list(filter(view.is_known, task.when))), view.variables)

    def task_failed(self, host: str, task: Any, is_expected: bool) -> None:
        """What it would have set is not known. If nobody can tell what that is, the host's survey has a gap."""
        if task.action == MODULE or is_expected:
            return
        for name in self._play.hosts if task.run_once else [host]:
            self._unknown[name] |= _names_set_by(task)
            if gives_facts(text(task.action)) or module_of(text(task.action)).kind == "flow":
                survey, module = self._survey(name), short_module_name(text(task.action))
                is_facts = module in ("setup", "gather_facts")
                why = reason("no_facts") if is_facts else reason("not_followed", module=module, place=place_of(task))
                survey.gap = survey.gap or (reason("host_unreachable") if name in self._unreachable else why)

    def meta_reached(self, host: str, task: Any) -> str | None:
        """The name of the `meta` task if it takes effect. Ending a host is left to us, since we have yet to ask it."""
        meta = meta_of(task)
        if meta == "flush_handlers":
            self._flush(host)
        if meta not in (*_ENDS, "end_role") or host in self.ended:
            return None
        view = HostView(task, self._play.task_variables(task, self._play.core_host(host)), self._unknown[host])
        if not view.is_certain_to_run() or view.is_skipped():
            return None
        if meta in _ENDS:
            self.ended |= {host} if meta == "end_host" else set(self._play.hosts)
        return meta

    def _flush(self, host: str) -> None:
        if changes := self._unflushed.pop(host, None):
            self._play.load_handlers()
            reader = HandlerReader(self._play, host, self._unknown[host], self._search)
            for change in changes:
                reader.resolve(change)
            self._survey(host).changes += changes
            self._views[host] = reader.views | self._views[host]

    def _ask(self, host: str, queue: Queue) -> None:
        questions = {} if host in self._unreachable else self._survey(host).questions()
        for access, arguments in questions.items():
            view = self._views[host][access]
            self._asked[host][access] = result = f"_belfry_answer_{uuid.uuid4().hex}"
            task = self._new_task(view.task._parent, MODULE, register=result)
            for keyword in _RIGHTS.split():
                setattr(task, keyword, getattr(view.task, keyword))
            plainly = {"delegate_to": None, "check_mode": False, "no_log": True}
            queue(_defused(task, args=as_data(arguments), when=[], **plainly), view.variables)

    def _finish(self, host: str) -> None:
        survey, results = self._survey(host), self._play.set_by_tasks(host)[1]
        answers = {access: _answer(results.get(name)) for access, name in self._asked.pop(host, {}).items()}
        if host in self._unreachable:
            answers = dict.fromkeys(survey.questions(), reason("host_unreachable"))
        self._judge(self._play, self._hosts.pop(host), answers)

    def close(self) -> None:
        """Core has taken these hosts out of the play, as it does when an include cannot be loaded."""
        for host in {*self._hosts, *self._unflushed}:
            self._flush(host)
            self._survey(host).gap = self._survey(host).gap or reason("play_not_finished")
            self._finish(host)


def _answer(result: Any) -> Answer | Reason:
    result = plain(result or {})
    answer = read_answer(result)
    return answer if answer.clock else reason("module_failed", error=" ".join(str(result.get("msg")).split())[:160])
