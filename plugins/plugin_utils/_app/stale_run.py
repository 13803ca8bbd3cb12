"""Builds a run of `belfry stale`, and reports what it has found. Other runs do not import this."""

import json
import sys
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NoReturn

from .._ansible import environment
from .._ansible.caller import Caller
from .._ansible.compat import mask_secrets, plain
from .._ansible.following.core_play import CorePlay
from .._ansible.following.exit_code import fail_at_exit
from .._ansible.operator import author_of_run, operator_of_run
from .._ansible.steering.surveying import Surveyor
from .._ansible.terminal import Terminal
from .._features.host_evidence.evidence import Answer
from .._features.host_evidence.services import Access, HostSurvey, Survey
from .._features.host_evidence.stale_debts import record
from .._ledger.cache import LedgerCache
from .._ledger.location import choose_store
from .._model.declarations import read_boolean
from .._model.errors import BelfryError
from .._model.options import read_words
from .._model.reasons import Reason
from .._model.scope import Scope
from .._model.text import Line
from .._model.verbs import Argument
from .._output import stale as wording
from .._output.plain import as_text
from .._output.prometheus import stale_gauges
from .._replay.fingerprinter import Fingerprinter
from .._replay.matching import Names
from .commands import commands_for_user


class StaleRun:
    def __init__(self, given: Mapping[str, Any], is_command: bool) -> None:
        self._given, self._survey, self._is_command = given, Survey(), is_command
        self._recorded_playbooks: dict[str, None] = {}
        self._format = given["format"] or ("json" if given["output"] else "text")
        self.surveyor = Surveyor(self._judge, None if is_command else self._report_and_fail)

    @cached_property
    def _scope(self) -> Scope:
        return environment.scope(environment.configured_options(), lambda: self.surveyor.follower.inventory)

    def _judge(self, play: CorePlay, host: HostSurvey, answers: Mapping[Access, Answer | Reason]) -> None:
        services, owing = host.judge(answers)
        self._survey.add(services, host.changes)
        if not (owing and self._given["record"]):
            return
        options = environment.configured_options()
        ledger = LedgerCache(choose_store(options, self._scope), self._scope, alarm=lambda _message: None)
        try:
            names = Names(play, self.surveyor.playbook, mask_secrets)
            fingerprinter = Fingerprinter(play, ledger.store.salt, plain)
            owed = record(ledger, names, fingerprinter, host.host, owing, options.max_age)
            if not environment.argument("check"):
                ledger.new_task()
                ledger.commit()
        finally:
            # A worker must not inherit an open connection.
            ledger.store.end_run()
        if ledger.failure:
            raise BelfryError(ledger.failure)
        self._recorded_playbooks[self.surveyor.playbook] = None
        for label in (each.reach.handler.label for each in owing):
            (self._survey.already_owed if label in owed else self._survey.recorded)[label].add(host.host)

    def report(self) -> int:
        """Returns the exit code."""
        survey, output = self._survey, self._given["output"]
        if not self.surveyor.has_had_a_host:
            raise BelfryError("no play has run on any host, so nothing was asked")
        terminal = Terminal(aside=True if self._format != "text" and not output else None)
        caller = Caller(terminal, lambda text: print(text, end="", flush=True), dict, False, True)
        closing = self._closing_lines(terminal.verbose)
        if output or self._format == "text":
            terminal.show([*wording.stale_lines(survey, terminal.verbose), *closing])
        if self._format == "prometheus":
            caller.publish(stale_gauges(survey.services, self._scope.name, mask_secrets), output, for_a_scraper=True)
        elif self._format == "json":
            caller.publish(json.dumps(wording.stale_document(survey, self._scope.name), indent=2) + "\n", output)
        elif output:
            caller.publish(as_text([*wording.stale_lines(survey, True), *closing]), output)
        if survey.unreachable:
            terminal.warn(wording.unreachable(survey.unreachable, terminal.verbose))
        if lost := list(self.surveyor.lost_hosts):
            terminal.error(wording.cut_short(lost))
        if self._given["exit_code"] and any(each.verdict.state == "stale" for each in survey.services):
            return 2
        if self._given["exit_code"] and not survey.has_a_verdict:
            terminal.error(wording.NO_VERDICT)
            return 1
        return 1 if lost else 0

    def _closing_lines(self, in_full: bool) -> list[Line]:
        if not self._given["record"]:
            return wording.how_to_record(self._survey, self._is_command)
        if environment.argument("check"):
            return wording.recorded_lines(self._survey, True, in_full)
        deliveries = (commands_for_user(self._is_command, each).deliver() for each in self._recorded_playbooks)
        has_variables = author_of_run(operator_of_run()).has_extra_vars
        lines = wording.recorded_lines(self._survey, False, in_full)
        return [*lines, *(wording.how_to_deliver(each, has_variables) for each in deliveries)]

    def _report_and_fail(self) -> None:
        try:
            code = self.report()
        except BelfryError as error:
            _stop(str(error))
        if code:
            fail_at_exit(code)


def start_from_variables(arguments: tuple[Argument, ...]) -> None:
    """For `ansible-playbook --tags belfry_stale`, where each flag is an extra variable."""
    try:
        given = {each.name: _read_variable(each) for each in arguments}
        tags = {*environment.argument("tags"), *read_words(given["tags"])} - {environment.STALE_TAG} or {"all"}
        skipped = {*environment.argument("skip_tags")} - {"always"} | {*read_words(given["skip_tags"])}
        StaleRun(given, is_command=False).surveyor.take_over((tags, skipped))
    except BelfryError as error:
        _stop(f"{error}. No task has run.")


def _stop(why: str) -> NoReturn:
    Terminal().error(why)
    # Core would turn any exception into a warning.
    sys.exit(1)


def _read_variable(argument: Argument) -> Any:
    name = f"belfry_stale_{argument.name}"
    value = environment.extra_variable(name)
    if value is None or value == "":
        return argument.read(None)
    if argument.choices and value not in argument.choices:
        raise BelfryError(f"the extra variable `{name}` takes one of {', '.join(argument.choices)}")
    try:
        return argument.read(read_boolean(value) if argument.kind == "switch" else value)
    except ValueError as expected:
        raise BelfryError(f"the extra variable `{name}` takes {expected}") from None
