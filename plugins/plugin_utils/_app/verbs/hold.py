"""Keep handlers from running, in every run on this ledger."""

import os
import time
from collections.abc import Collection, Sequence
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

from ..._ansible import environment
from ..._ansible.caller import Caller
from ..._ansible.operator import operator_of_run
from ..._ansible.reading.ahead import read_project
from ..._ansible.reading.describe import Describer
from ..._ansible.reading.parts import Part, Selection
from ..._features.deliver.notice import undecided_ahead
from ..._features.hold.outdated import where_found
from ..._features.hold.targets import EVERYTHING, covers, read_targets
from ..._ledger.holds import StandingHold
from ..._ledger.mounts import outlives_container
from ..._ledger.sqlite import SqliteStore
from ..._model.options import read_duration
from ..._model.records import Handler, Outline
from ..._model.resolver import names_of
from ..._model.verbs import Argument, Verb
from ..._output.delivery import after_a_hold
from ..._output.operator import held_lines, hint_for, refusal
from ..commands import commands_for_user
from ..operator_ledger import REASON, note_of, operator_ledger

_YEAR_9999 = 253_370_764_800


def hold(caller: Caller, *, playbook: str | None, target: Sequence[str], until: str | None, reason: str | None) -> bool:
    if not (playbook and target):
        raise refusal("hold_needs_arguments")
    now, who = time.time(), operator_of_run(playbook)
    end = None if until is None else _read_time(until, now, caller.flag("until"))
    plays = _read_plays(caller, playbook)
    targets, note = _checked_targets(plays, playbook, target), note_of(reason)
    with operator_ledger(caller) as ledger:
        store, scope = ledger.store, ledger.scope.name
        is_file_in_a_job = isinstance(store, SqliteStore) and environment.is_in_a_job_container()
        if is_file_in_a_job and not outlives_container(Path(store.name).resolve()):
            raise refusal("hold_in_a_container", path=store.name)
        within = caller.within_limit(store.indebted_hosts(scope))
        hosts: Sequence[str | None] = sorted(within) if within else [None]
        holds = [
            StandingHold(scope, host, each, who["user"], now, "command", None, end, note or "").with_found_in(places)
            for each, places in targets.items()
            for host in hosts
        ]
        # Anyone may change their own hold, but not cut a colleague's short.
        own = (each for each in store.holds(ledger.scope) if each.origin == "command" and each.given_by == who["user"])
        replaced = [each for each in own if each.target in targets and each.host in hosts]
        history = [(scope, each.entry("hold_set", now, playbook=playbook, note=note, **who)) for each in holds]
        ledger.write(standing=holds, released=replaced, history=history)
    verbose, command = caller.terminal.verbose, commands_for_user(caller.is_command, playbook).deliver()
    reached = (play for play in plays if not (within and play.all_hosts) or within.intersection(play.all_hosts))
    undecided = [task for play in reached for task in undecided_ahead(play, _covered(play, targets))]
    caller.terminal.show(held_lines(holds, store.name, caller.check_mode, verbose))
    caller.terminal.show(after_a_hold(command, undecided, verbose))
    return True


def _read_time(given: str, now: float, flag: str) -> float:
    """A time with no zone is local. An age needs its unit, since `2` would be two seconds."""
    end = now
    with suppress(ValueError, OverflowError, OSError):
        if given.strip().lower().endswith(tuple("smhdw")):
            end += read_duration(given)
        else:
            end = datetime.fromisoformat(given.strip().upper().replace("Z", "+00:00")).timestamp()
    if not now < end < _YEAR_9999:
        raise refusal("hold_bad_time", flag=flag, given=given)
    return end


def _read_plays(caller: Caller, playbook: str) -> list[Outline]:
    # With a hold, each task is read with what a delivery must know of it.
    Describer.has_stored_hold = True
    with closing(read_project(caller.variable_manager, [playbook], Selection((), (), "", "--limit"), {})) as parts:
        return [part.outline for part in parts if isinstance(part, Part) and part.outline]


def _covered(play: Outline, targets: Collection[str]) -> set[Handler]:
    return {handler for handler in play.handlers if any(covers(target, handler) for target in targets)}


def _checked_targets(plays: list[Outline], playbook: str, given: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Each with where it was found."""
    handlers = [handler for play in plays for handler in play.handlers]
    # A name that is still a template is not what a run will call the handler.
    names = {name for each in handlers for name in (each.listen if each.naming == "unknown" else names_of(each))}
    targets = list(dict.fromkeys(name for each in given for name in read_targets(each, handlers)))
    if not targets:
        raise refusal("hold_needs_arguments")
    for target in targets:
        if target not in names and not (target == EVERYTHING and handlers):
            is_whole = not any(play.gaps for play in plays) and all(each.naming != "unknown" for each in handlers)
            unread = "" if is_whole else "Part of it could not be read, as `belfry check` shows; -i or -e may help. "
            hint = unread + hint_for(target, names)
            raise refusal("hold_target_unknown", target=target, playbook=os.path.basename(playbook), hint=hint)
    return {target: where_found(target, playbook, plays) for target in targets}


VERB = Verb(
    hold,
    "It runs nothing. The hold stands until `belfry release` or its time, and what it holds stays owed.",
    examples=(
        "site.yml 'restart postgres' -i prod --until 2d --reason 'month-end close'",
        "site.yml all -i prod -l db1",
    ),
    arguments=(
        Argument("playbook", "A playbook that has the handlers.", metavar="PLAYBOOK", positional=True),
        Argument("target", "A handler's name, `role : name`, a topic or `all`.", "names", "TARGET", positional=True),
        Argument("until", "When the hold ends: an ISO 8601 time, or an age such as `2d`.", metavar="WHEN"),
        REASON,
    ),
    ansible_flags=("inventory", "check", "verbose"),
)
