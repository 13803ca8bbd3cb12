"""The base of our actions, which work on the controller and contact no host."""

from typing import Any

from ansible.plugins.action import ActionBase

from .._model.errors import BelfryError
from .._model.options import read_word
from .._model.text import printable
from .caller import Caller
from .compat import as_list, plain
from .environment import warn_of_unknown_keys
from .terminal import Terminal


def one_or_many(value: object) -> list[str]:
    """For a `raw` argument. Core would split a `list` at its commas."""
    return [str(each) for each in as_list(value) if each != ""]


class ControllerAction(ActionBase):
    ARGUMENTS: dict[str, dict[str, Any]] = {}
    _requires_connection = False
    _supports_check_mode = True

    def work(self, arguments: dict[str, Any], variables: dict[str, Any]) -> dict[str, Any]:
        raise NotImplementedError

    def run(self, tmp: Any = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        warn_of_unknown_keys()
        for name, value in self._task.args.items():
            if isinstance(value, str) and "choices" in self.ARGUMENTS.get(name, ()):
                self._task.args[name] = read_word(value)
        _validation, arguments = self.validate_argument_spec(self.ARGUMENTS)  # type: ignore[no-untyped-call]
        try:
            return {"changed": False, **self.work(plain(arguments), task_vars)}
        except BelfryError as error:
            return {"failed": True, "msg": "\n".join(map(printable, str(error).splitlines()))}

    @property
    def caller(self) -> Caller:
        task = self._task
        return Caller(Terminal(), self._display.display, task.get_variable_manager, bool(task.check_mode), False)
