"""What a step's worker asks its host, right before or after the step acts, and what it makes of the answer."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from ..._model.declarations import USUAL_WATCH, read_watch
from ..._model.effects import Unit
from ..._model.probes import Death, Probe, Route
from ..._model.reasons import Reason, reason
from ..._steps.effects import command_line, file_written, kinds_of, operations_of
from ..._steps.modules import short_module_name
from .evidence import Answer, Span
from .verdicts import changed_since, has_died, needs_no_restart

StepResult = dict[str, Any]
_SYSTEMD = ("auto", "systemd", "systemd_service")
# A program of that name in another folder may manage other services than those that a probe sees.
_SERVICE_COMMAND = re.compile(r"""(^|[\s;&"'])((/usr)?/s?bin/)?(systemctl|service)["']?\s""")


class Reply(NamedTuple):
    answer: Answer = Answer()
    # How far the host's clock is ahead of the controller's.
    offset: Span | None = None


class Worker(Protocol):
    """A step that is about to act, for one loop item. Its arguments are rendered."""

    action: str
    args: Mapping[str, Any]
    route: Route
    # Other steps can depend on whether it reports a change: it notifies them, or registers its result.
    has_followers: bool

    def act(self, **other_arguments: object) -> StepResult: ...

    def ask(self, **arguments: Any) -> Reply:
        """Runs `service_info` over the step's connection. A failure gives a reply that knows nothing."""

    def variable(self, name: str) -> Any:
        """As rendered, or None if it is not set. Raises ValueError if it cannot be rendered."""

    def report(self, probe: Probe) -> None: ...


def scope_of(units: Sequence[Unit]) -> str:
    return units[0].context or "system"


def death_of(answer: Answer, unit: Unit, restarted: float | None, is_secret: bool) -> Death | None:
    if has_died(answer, unit.name, restarted) != "yes":
        return None
    found, name = answer.unit(unit.name), "UNIT" if is_secret else unit.name
    state = found.state if found.active_state == "failed" else f"in a crash loop or partly down, now {found.state}"
    log = shlex.join(["journalctl", *(["--user"] if unit.context else []), "-u", name, "-n", "50"])
    return Death("its unit" if is_secret else name, state, log)


@dataclass(frozen=True)
class RestartInquiry:
    """For a step that restarts or reloads a service."""

    word: Callable[[Reason], str]
    # The restart is left out if its units have loaded these files. None if it must not be left out.
    paths: tuple[str, ...] | None
    # We have caused it, so it is verified at once even without `belfry_verify`.
    is_ours: bool
    is_secret: bool

    def __call__(self, worker: Worker) -> StepResult:
        try:
            declared = worker.variable("belfry_verify")
            watch = USUAL_WATCH if declared is None else read_watch(declared)
        except ValueError as expected:
            return {"failed": True, "changed": False, "msg": self.word(reason("bad_verify", expected=expected))}
        if not (units := _units_of(worker)):
            return worker.act()
        if self._is_needless(worker, units):
            return _without_the_restart(worker)
        result = worker.act()
        if watch is None or result.get("failed") or result.get("skipped") or result.get("rc"):
            return result
        probe = Probe(units, worker.route)
        if self.is_ours or declared is not None:
            probe = self._verified(worker, probe, watch)
        worker.report(probe)
        if probe.death:
            result |= {"failed": True, "msg": self.word(reason("outcome_died", **probe.death._asdict()))}
        return result

    def _is_needless(self, worker: Worker, units: Sequence[Unit]) -> bool:
        if self.paths is None or worker.route.delegate_to or not _can_leave_out(worker):
            return False
        names = [unit.name for unit in units]
        answer = worker.ask(units=names, paths=list(self.paths), scope=scope_of(units)).answer
        return needs_no_restart(answer, names, self.paths)

    def _verified(self, worker: Worker, probe: Probe, seconds: float) -> Probe:
        names = [unit.name for unit in probe.units]
        answer = worker.ask(units=names, scope=scope_of(probe.units), watch=seconds).answer
        # Where the host has no systemd, a second look would tell no more.
        if all(answer.unit(name).problem == "no_systemd" for name in names):
            return Probe()
        restarted = answer.clock.earliest if answer.clock else None
        deaths = (death_of(answer, unit, restarted, self.is_secret) for unit in probe.units)
        is_verified = all(has_died(answer, name, restarted) == "no" for name in names)
        return probe._replace(is_verified=is_verified, death=next(filter(None, deaths), None))


def _units_of(worker: Worker) -> tuple[Unit, ...]:
    """The units that the step has systemd restart or reload. Empty if it may act through anything else."""
    module, args = short_module_name(worker.action), worker.args
    if module in ("command", "shell"):
        is_systemd = bool(_SERVICE_COMMAND.search(command_line(args)))
    else:
        manager = module if module != "service" else str(args.get("use") or "auto").rpartition(".")[2].lower()
        is_systemd = manager in _SYSTEMD
    if not is_systemd or "opaque" in kinds_of(worker.action, args):
        return ()
    # A `try-restart` leaves a unit that had failed before as it is.
    found = [op for op in operations_of(module, args) if op.verb == "reload" or (op.verb == "restart" and op.starts)]
    units = tuple(dict.fromkeys(Unit(op.subject, "user" if op.user_scope else "") for op in found))
    return units if len({unit.context for unit in units}) == 1 else ()


def _can_leave_out(worker: Worker) -> bool:
    """A module can do the rest of its work without the restart. A command line cannot."""
    module = short_module_name(worker.action)
    if module not in ("command", "shell"):
        return True
    return all(op.verb == "reload" or (op.verb == "restart" and op.starts) for op in operations_of(module, worker.args))


def _without_the_restart(worker: Worker) -> StepResult:
    """Core runs the steps that follow from a handler only if it reports a change, so for their sake it does."""
    if short_module_name(worker.action) in ("command", "shell"):
        result = {"changed": False, "rc": 0, "stdout": "", "stderr": "", "stdout_lines": [], "stderr_lines": []}
    else:
        result = worker.act(state="started")
    worker.report(Probe(was_loaded=True, changed_nothing=not result.get("changed")))
    return result | {"changed": True} if worker.has_followers else result


@dataclass(frozen=True)
class DoubtInquiry:
    """For a task that was cut off in earlier runs. Each doubt has the times at which its run and its task began."""

    doubts: tuple[tuple[float, float], ...]

    def __call__(self, worker: Worker) -> StepResult:
        # The task acts first, because the write of a killed run can still land until then.
        result = worker.act()
        path = file_written(worker.args, result)
        if path and not (worker.route.delegate_to or any(map(result.get, ("changed", "failed", "skipped")))):
            # A module's first start is slow, which blurs the clocks' offset. So a close call is asked once more.
            for _attempt in range(2):
                reply = worker.ask(paths=[path])
                found = tuple(_has_changed(reply, path, *times) for times in self.doubts)
                if None not in found or reply.offset is None:
                    break
            if path != file_written(worker.args, {}):
                # The task names a folder, so the cut-off run may have had another `src` and written another file.
                found = tuple(each or None for each in found)
            worker.report(Probe(has_changed=found))
        return result


def _has_changed(reply: Reply, path: str, run_began: float, task_began: float) -> bool | None:
    if changed_since(reply.answer, [path], run_began, reply.offset) == "yes":
        return True
    return False if changed_since(reply.answer, [path], task_began, reply.offset) == "no" else None
