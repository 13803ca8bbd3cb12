"""For `belfry stale`: renders parts of a task for one host, in the controller, without running the task."""

from collections.abc import Iterator, Mapping
from typing import Any

from ansible import template

from ..._model.inputs import Reads
from ..._model.templates import holds_template
from ..._templates.scanner import reads_behind, reads_in, reads_in_expression
from ..compat import as_data, as_list, plain, text, trusted
from ..reading.describe import notification_names
from ..reading.inputs import module_defaults_of
from ..reading.scopes import loop_variable
from .preview import is_false

_QUERY = trusted("{{ query(_belfry_lookup, *_belfry_terms) }}")
_OMITTED = "__omit_place_holder__"


class UnknownValueError(Exception):
    """It needs the result of a task that has not run or a lookup that may not run, or it fails to render."""


class HostView:
    """`unknown` names the variables that a real run would have set by now, and this one has not."""

    def __init__(self, task: Any, variables: Mapping[str, Any], unknown: set[str]) -> None:
        self.task, self.variables, self._unknown = task, variables, unknown

    def is_unknown(self, reads: Reads) -> bool:
        return bool(self._unknown and reads.paths and reads_behind(reads, self.variables).names & self._unknown)

    def render(self, value: object) -> Any:
        if not holds_template(value):
            return plain(value)
        if self.is_unknown(reads_in(plain(value))):
            raise UnknownValueError
        # Inside a mapping, `omit` is no error.
        rendered = self._templated({"value": value}).get("value")
        return None if isinstance(rendered, str) and rendered.startswith(_OMITTED) else rendered

    def _templated(self, value: object, **more: object) -> Any:
        variables: Any = {**self.variables, **more}
        try:
            return template.Templar(loader=self.task.get_loader(), variables=variables).template(value)
        except Exception:
            # Its message may quote a secret.
            raise UnknownValueError from None

    def arguments(self, *names: str) -> dict[str, Any]:
        given = {**module_defaults_of(self.task), **self.task.args}
        rendered = {name: plain(self.render(given[name])) for name in names if name in given}
        return {name: value for name, value in rendered.items() if value is not None}

    def notifications(self) -> tuple[str, ...]:
        entries = (plain(self.render(entry)) for entry in as_list(self.task.notify))
        return tuple(name for entry in entries for name in notification_names(entry))

    def is_known(self, condition: object) -> bool:
        return not self.is_unknown(reads_in_expression(plain(condition)))

    def is_skipped(self) -> bool:
        """A condition that cannot be evaluated may be true."""
        loader = self.task.get_loader()
        return any(self.is_known(each) and is_false(each, self.variables, loader) for each in self.task.when)

    def is_certain_to_run(self) -> bool:
        return all(map(self.is_known, self.task.when))

    def items(self) -> Iterator["HostView"]:
        """A view for each item that may run. If the loop cannot be rendered, there is one, whose item is unknown."""
        if not (name := loop_variable(self.task)):
            views = [self]
        else:
            index = text(getattr(self.task.loop_control, "index_var", None) or "_belfry_index")
            unknown = self._unknown | {"ansible_loop"}
            try:
                scopes = [{name: item, index: n, "ansible_loop_var": name} for n, item in enumerate(self._loop())]
                views = [HostView(self.task, {**self.variables, **each}, unknown - set(each)) for each in scopes]
            except UnknownValueError:
                views = [HostView(self.task, self.variables, unknown | {name, index})]
        return (view for view in views if not view.is_skipped())

    def _loop(self) -> list[Any]:
        items = self.render(self.task.loop)
        if self.task.loop_with:
            items = self._templated(
                _QUERY,
                _belfry_lookup=text(self.task.loop_with),
                _belfry_terms=as_data(items if isinstance(items, list) else [items]),
                ansible_search_path=[*self.task.get_search_path(), self.task.get_loader().get_basedir()],
            )
        if not isinstance(items, list):
            raise UnknownValueError
        return items
