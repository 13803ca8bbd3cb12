"""A host's variables as they are written. Nothing is rendered, so no lookup runs."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from ansible.errors import AnsibleError

from ..._model.errors import BelfryError
from ..._model.templates import holds_template
from ..compat import plain
from ..reading.isolation import Renderer, isolated, lookups_refused


class Variables:
    def __init__(self, play: Any, hosts: Mapping[str, Any]) -> None:
        self._play, self._hosts, self._names = play, hosts, list(hosts)

    def of(self, task: Any, host: Any) -> Any:
        """Without a task, what `hostvars` has for the host. Raises BelfryError where they cannot be had."""
        if task is None:
            try:
                return self._play.get_variable_manager().get_vars(host=host, include_hostvars=False) if host else {}
            except AnsibleError:
                raise BelfryError(f"the variables of {host.name} cannot be read") from None
        if self._files_need_a_lookup:
            raise BelfryError("the play's `vars_files` need a lookup")
        try:
            return self.with_lookups(task, host)
        except AnsibleError:
            raise BelfryError("the play's `vars_files` cannot be read") from None

    def names(self, host: Any) -> set[str]:
        """The names of the host's variables. If `vars_files` need a lookup, those of every loaded file count."""
        if not self._files_need_a_lookup:
            with suppress(AnsibleError):
                return set(self.with_lookups(None, host))
        scopes = (self.of(None, host), self._play.vars, *self._play.get_loader()._FILE_CACHE.values())
        return {name for scope in scopes if isinstance(scope, Mapping) for name in scope}

    def is_true(self, template: object, task: Any, host: Any) -> bool:
        """False also for a template that needs a lookup, since we run none."""
        return isolated(lambda: Renderer(self._play, host).render(template, task)) == ("rendered", True)

    def with_lookups(self, task: Any, host: Any) -> Any:
        """Core runs any lookup in the names of `vars_files`."""
        manager = self._play.get_variable_manager()
        return manager.get_vars(play=self._play, host=host, task=task, _hosts=self._names, _hosts_all=self._everyone)

    @cached_property
    def _everyone(self) -> list[str]:
        inventory = self._play.get_variable_manager()._inventory
        return [host.name for host in inventory.get_hosts(self._play.hosts, ignore_restrictions=True)]

    @cached_property
    def _files_need_a_lookup(self) -> bool:
        """Core renders the names of these files each time that it is asked for variables."""

        def try_each_host() -> bool:
            refused = lookups_refused()
            for host in self._hosts.values():
                with suppress(AnsibleError):
                    self.with_lookups(None, host)
            return lookups_refused() > refused

        return holds_template(plain(self._play.vars_files)) and isolated(try_each_host)
