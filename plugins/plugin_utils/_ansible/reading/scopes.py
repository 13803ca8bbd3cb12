"""The variables that a task can see, as they are written. Core's own `get_vars` is too slow to ask for each task."""

import os
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from ..._templates.evaluator import UNKNOWN
from ..._templates.precedence import by_precedence
from ..compat import text
from . import grep_variables, parents
from .isolation import Renderer


class Scopes:
    def __init__(self, play: Any, renderer: Renderer | None) -> None:
        self._play, self._renderer = play, renderer
        self._of_role: dict[int, tuple[list[Any], list[Any], Any]] = {}

    def of(self, task: Any) -> Mapping[str, Any]:
        return _Scope(self, task)

    @property
    def folder(self) -> str:
        return os.path.abspath(text(self._play.get_loader().get_basedir()))

    @property
    def inventory(self) -> grep_variables.InventoryVariables:
        return grep_variables.from_inventory(self._play.get_variable_manager()._inventory, self.folder)

    def left_to_inventory(self, task: Any, names: set[str]) -> set[str]:
        """Those of the variables that the inventory sets, and that nothing stronger than a role's defaults does."""
        names = names & self.inventory.names if names and self._renderer else set()
        return names.difference(*self.layers(task, with_defaults=False)) if names else names

    def layers(self, task: Any, with_defaults: bool = True) -> Sequence[Mapping[str, Any]]:
        """The mappings that hold the task's variables, the strongest first."""
        roles = parents.roles_of(task)[::-1]
        owners = [task, *parents.parents_of(task)]
        variables, defaults = [], []
        for role in roles:
            variables += self._role_layers(role)[0]
            defaults += self._role_layers(role)[1]
        return by_precedence(
            extra=filter(None, [self._play.get_variable_manager().extra_vars]),
            loop=[{loop_variable(owner): UNKNOWN for owner in owners if loop_variable(owner)}],
            role_parameters=[role._role_params for role in roles],
            tasks=[owner.vars for owner in owners if owner.vars],
            role_vars=variables,
            play=[self._of_play[0]],
            role_defaults=[*defaults, self._of_play[1]] if with_defaults else [],
        ).maps

    def _role_layers(self, role: Any) -> tuple[list[Any], list[Any], Any]:
        if id(role) not in self._of_role:
            family = [role, *reversed(role.get_all_dependencies())]
            variables = [layer for each in family for layer in (each.vars, each._role_vars) if layer]
            # The role is kept here so that its id is not reused.
            self._of_role[id(role)] = variables, [each._default_vars for each in family if each._default_vars], role
        return self._of_role[id(role)]

    @cached_property
    def _of_play(self) -> tuple[Mapping[str, Any], Mapping[str, Any]]:
        """What the play gives to all its tasks: that which beats a role's defaults, and the defaults of its roles."""
        variables, defaults = dict(self._play.vars), {}
        public = [role for role in self._play.roles if not role.from_include or role.public]
        for role in public:
            for layer in reversed(self._role_layers(role)[1]):
                defaults.update(layer)
            for layer in reversed(self._role_layers(role)[0]):
                variables.update(layer)
        if self._play.vars_files and self._renderer:
            everything = self._renderer.variables().items()
            variables |= {name: value for name, value in everything if defaults.get(name, UNKNOWN) is not value}
        return variables, defaults


class _Scope(Mapping[str, Any]):
    """Most tasks are never asked for a variable, so the layers are gathered at the first question."""

    def __init__(self, scopes: Scopes, task: Any) -> None:
        self._scopes, self._owner = scopes, task

    @cached_property
    def _layers(self) -> Sequence[Mapping[str, Any]]:
        return self._scopes.layers(self._owner)

    def __getitem__(self, name: str) -> Any:
        for layer in self._layers:
            if name in layer:
                return layer[name]
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return map(text, ChainMap(*self._layers))  # type: ignore[arg-type]

    def __len__(self) -> int:
        return sum(1 for _name in self)


def loop_variable(owner: Any) -> str:
    """Empty for what does not loop."""
    if getattr(owner, "loop", None) is None:
        return ""
    return text(getattr(owner.loop_control, "loop_var", None) or "item")
