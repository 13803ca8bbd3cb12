"""Reads and renders the holds of a running play, and tells which hosts a handler is delegated to."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from ansible import template
from ansible.errors import AnsibleError

from ..._model.errors import BelfryError
from ..._model.hold_variable import hold_names
from ..._model.records import Handler, HoldSetting, Step
from ..._model.templates import holds_template, is_template
from ..._steps.modules import gives_facts
from ..._templates.scanner import WILDCARDS, names_behind, variables_in
from ..compat import C, plain, text
from ..reading.holds import from_extra_vars, from_inventory, from_play, settings_in
from .core_play import CorePlay


def as_written(setting: HoldSetting) -> HoldSetting:
    """With plain data in the place of core's objects."""
    return replace(setting, value=plain(setting.value))


class HoldSources:
    def __init__(self, play: CorePlay) -> None:
        self._play, self._core, self._manager = play, play.core, play.core.get_variable_manager()

    def settings(self, host: str) -> list[HoldSetting]:
        """Every `belfry_hold` that applies to the host. For one outside the play, only those of the inventory."""
        play = self._play
        if host not in play.hosts and host not in play.outline.hosts:
            core_host = self._manager._inventory.hosts.get(host)
            return from_inventory(self._manager, core_host) if core_host else []
        if not hold_names(play.variable_names(host)):
            return []
        variables = self._variables(host, None)
        found = [*from_extra_vars(self._core.get_loader()), *from_inventory(self._manager, play.core_host(host))]
        found += from_play(self._core, variables)
        # A prompt or a cached fact may have set it too.
        known = [plain(each.value) for each in found]
        return found + [each for each in settings_in("play", [variables]) if plain(each.value) not in known]

    def _variables(self, host: str, step: Step | None) -> dict[str, Any]:
        """Whoever sets a hold has asked for it to be rendered, so lookups may run."""
        try:
            return self._play.all_variables(step, host)
        except AnsibleError:
            return dict(self._play.variables(None, host))

    def scopes(self, setting: HoldSetting) -> Iterable[Sequence[Handler]]:
        """The play's handlers, in groups for which the value renders the same."""
        groups = defaultdict(list)
        for handler in self._play.table.handlers:
            has_own = setting.may_change and self._play.core_handler(handler).get_vars()
            groups[handler if has_own else handler.role if setting.may_change else None].append(handler)
        return groups.values() or [[]]

    def render(self, value: object, host: str, handler: Handler | None) -> object:
        variables = self._variables(host, handler) if holds_template(value) else {}
        try:
            return plain(template.Templar(loader=self._core.get_loader(), variables=variables).template(value))
        except AnsibleError as error:
            raise BelfryError(" ".join(text(error).split()).rstrip(".")) from None

    def depends_on(self, step: Step, host: str) -> bool:
        """Whether a variable that the step has set may change a hold of the host, or where a handler is delegated."""
        handlers = self._play.table.handlers
        templates = [plain(each.value) for each in self.settings(host)]
        templates += [part.inputs.delegate for handler in handlers for part in handler.parts]
        if gives_facts(step.action) or hold_names(step.sets):
            return True
        if not holds_template(templates):
            return False
        own = [self._play.core_handler(handler).get_vars() for handler in handlers]
        loops = [handler.loop_templates for handler in handlers if handler.inputs.delegate]
        read = names_behind(variables_in([templates, loops, own]), self._variables(host, None))
        return not read.isdisjoint({*step.sets, *WILDCARDS})

    def hosts_with_holds(self) -> list[str]:
        return self._hosts_with_holds

    @cached_property
    def _hosts_with_holds(self) -> list[str]:
        hosts = self._manager._inventory.hosts
        return [text(name) for name, host in hosts.items() if from_inventory(self._manager, host)]

    def _at(self, delegate: str) -> list[str]:
        """The hosts that a `delegate_to` means. It may give a host's address in the place of its name."""
        if not delegate or delegate in self._manager._inventory.hosts or delegate in C.LOCALHOST:
            return [delegate]
        return self._hosts_by_address.get(delegate, [delegate])

    @cached_property
    def _hosts_by_address(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name in map(text, self._manager._inventory.hosts):
            found[text(self._play.variables(None, name).get("ansible_host"))].append(name)
        return found

    def of_delegates(self, handlers: Iterable[Handler]) -> Iterator[tuple[Handler, HoldSetting]]:
        """Each handler with the inventory's holds on the hosts that it may be delegated to."""
        hosts = self._manager._inventory.hosts
        for handler in handlers:
            for written in filter(None, (part.inputs.delegate for part in handler.parts)):
                for name in hosts.keys() & (self.hosts_with_holds() if is_template(written) else self._at(written)):
                    for setting in from_inventory(self._manager, hosts[name]):
                        yield handler, as_written(setting)

    def delegates(self, step: Step, host: str, part: Step) -> list[str] | None:
        """`part` is the step itself, or one that it includes. None where that cannot be told without a lookup."""
        written = part.inputs.delegate if isinstance(part, Handler) else ""
        if not (is_template(written) and isinstance(step, Handler) and isinstance(part, Handler)):
            return self._at(written)
        # The include may set what the loop reads, so a looped step may turn out to act on any host.
        names = None if part is not step and (part.loops or step.loops) else self._play.delegates(step, host, part)
        return names and [each for name in names for each in self._at(name)]
