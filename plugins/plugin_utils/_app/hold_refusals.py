"""Stops a run for a hold that could not be kept, as early as that can be seen."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from functools import cache
from typing import TYPE_CHECKING, NoReturn

from .._ansible import environment
from .._ansible.following.follower import Follower
from .._model import events
from .._model.errors import required
from .._model.hold_variable import NAME, hold_names
from .._model.reasons import Reason, reason
from .._model.records import Handler, Outline, Step
from .._output.reasons import sentence
from .._steps.modules import module_of, short_module_name
from .commands import commands_for_user

if TYPE_CHECKING:
    from .._ledger.cache import LedgerCache


class HoldRefusals:
    """`stop` ends the run with a message and an exit code."""

    def __init__(self, follower: Follower, stop: Callable[[str, int], NoReturn]) -> None:
        self._follower, self._stop = follower, stop
        self.folder = ""
        self.ledger: LedgerCache | None = None
        # Why this run cannot keep a hold, if it cannot.
        self.obstacle: Reason | None = reason("hold_needs_the_ledger")
        # Whether a target is a handler of another playbook.
        self.is_elsewhere = cache(lambda target: self._look_elsewhere(target, self.ledger))
        self._playbook = ""
        self._warned: set[Reason] = set()
        self._seen_roles: set[int] = set()

    @property
    def knows_of_a_hold(self) -> bool:
        """Whether the playbook, its variables or the ledger have shown one ahead."""
        declared = any(play.holds or NAME in dict(play.strays) for play in self._follower.outlines)
        return declared or bool(self.ledger and self.ledger.holds)

    def hear(self, event: events.Event) -> None:
        match event:
            case events.RunStarted():
                self._playbook = event.playbook
                self._check(event.outlines, "refused_at_the_start")
            case events.PlayReread():
                self._check([event.new], "refused_before_the_play")
            case _ if not self.obstacle:
                pass
            case events.PlayStarted():
                self._seen_roles.clear()
                self._check_delegates(event.play.table.handlers, "refused_before_the_play")
            case events.HandlersLoaded():
                self._check_delegates(event.handlers, "refused_on_the_way")
            case events.StepStarted(step=Step(role=role)) if role and role.uid not in self._seen_roles:
                self._seen_roles.add(role.uid)
                if required(self._follower.followed).play.role_sets(event.step, NAME):
                    self._check_hosts([event.host])
            case events.StepFinished() if event.result.changed and module_of(event.step.action).changes_inventory:
                is_for_any_host = short_module_name(event.step.action) == "add_host"
                self._check_hosts(required(self._follower.followed).play.hosts if is_for_any_host else [event.host])

    def _look_elsewhere(self, target: str, ledger: LedgerCache | None) -> bool:
        from .._features.hold.elsewhere import is_handler_elsewhere

        return is_handler_elsewhere(target, self._project(), ledger)

    def _project(self) -> set[str]:
        """The folders of the playbooks, and the working folder if it is a project's."""
        given = (os.path.abspath(each) for each in environment.argument("args") or () if os.path.isfile(each))
        return {self.folder, *map(os.path.dirname, given), *([os.getcwd()] if os.path.exists("ansible.cfg") else [])}

    def refuse(self, why: Reason, so_far: str) -> NoReturn:
        """`so_far` is the code that says how far the run has come."""
        self._stop(sentence(reason(so_far, why=self.said(why))), 1 if why.code.endswith("recorded") else 2)

    def said(self, why: Reason) -> str:
        return sentence(why, commands_for_user(playbook=self._playbook))

    def _check_stored(self, so_far: str) -> None:
        """A hold of `belfry hold` goes by name, so a renamed handler would escape it, in a delivery too."""
        if not (holds := [each for each in self.ledger.holds if each.origin == "command"] if self.ledger else []):
            return
        from .._features.hold.outdated import outdated_holds

        is_in_project = cache(lambda target: self._look_elsewhere(target, None))
        found = [*outdated_holds(holds, self._playbook, self._follower.outlines, is_in_project)]
        # A slice of an AWX job has only part of the inventory.
        if (inventory := self._follower.inventory) and not environment.may_be_awx_slice():
            absent = (
                each for each in holds if each.host not in (None, "localhost") and each.host not in inventory.hosts
            )
            found += [reason("hold_on_an_absent_host", target=h.target, user=h.given_by, host=h.host) for h in absent]
        for why in found:
            if why.code in ("hold_outdated", "hold_partly_outdated"):
                self.refuse(why, so_far)
            if why not in self._warned:
                self._warned.add(why)
                self._follower.terminal.warn(self.said(why))

    def _check(self, plays: Iterable[Outline], so_far: str) -> None:
        self._check_stored(so_far)
        if not self.knows_of_a_hold or environment.delivery_request():
            return
        from .._features.hold.mistakes import asks_for_a_hold, mistakes_in

        standing = self.ledger.holds if self.ledger else []
        for play in plays:
            for mistake in mistakes_in(play, self._follower.outlines, standing, self.is_elsewhere):
                self.refuse(mistake, so_far)
            if self.obstacle and play.unreached != "limit" and asks_for_a_hold(play, play.holds):
                self.refuse(self.obstacle, so_far)

    def _check_delegates(self, handlers: Iterable[Handler], so_far: str) -> None:
        """A host outside the play may hold a handler that is delegated to it."""
        delegated = [each for each in handlers if any(part.inputs.delegate for part in each.parts)]
        if delegated and not environment.delivery_request():
            from .._ansible.following.holds import HoldSources

            for handler, setting in HoldSources(required(self._follower.followed).play).of_delegates(delegated):
                from .._features.hold.mistakes import may_cover

                if may_cover(setting, handler):
                    self.refuse(required(self.obstacle), so_far)

    def _check_hosts(self, hosts: Iterable[str]) -> None:
        """A new group or an included role may have given these hosts a hold that reading ahead did not see."""
        play = required(self._follower.followed).play
        for host in hosts:
            if hold_names(play.variable_names(host)) and not environment.delivery_request():
                from .._ansible.following.holds import HoldSources, as_written
                from .._features.hold.mistakes import asks_for_a_hold

                settings = [*map(as_written, HoldSources(play).settings(host))]
                its_plays = (each for each in self._follower.outlines if each is play.outline or host in each.hosts)
                if any(asks_for_a_hold(each, settings) for each in its_plays):
                    self.refuse(required(self.obstacle), "refused_on_the_way")
