"""The base of our actions, which work on the controller and contact no host."""

from typing import Any

from ansible.plugins.action import ActionBase

from .._model.errors import BelfryError
from .._model.options import read_word
from .._model.text import printable
from .._model.verbs import Verb
from .caller import Caller
from .compat import plain
from .environment import warn_of_unknown_keys
from .terminal import Terminal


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


class VerbAction(ControllerAction):
    """Runs a verb of the `belfry` command as a task."""

    verb: Verb

    def __init_subclass__(cls) -> None:
        cls.ARGUMENTS = {each.name: each.module_option() for each in cls.verb.arguments_in("playbook")}

    def run(self, tmp: Any = None, task_vars: Any = None) -> dict[str, Any]:
        # An AWX survey sends an empty string for a question that was left blank.
        for name in [name for name, value in self._task.args.items() if value == ""]:
            del self._task.args[name]
        return super().run(tmp, task_vars)

    def work(self, arguments: dict[str, Any], variables: dict[str, Any]) -> dict[str, Any]:
        task = self._task
        caller = Caller(Terminal(), self._display.display, task.get_variable_manager, bool(task.check_mode), False)
        for name, value in arguments.items():
            if isinstance(value, list):
                arguments[name] = [each for each in value if each != ""]
        values = {each.name: each.read(arguments.get(each.name)) for each in self.verb.arguments}
        return {"changed": bool(self.verb.run(caller, **values))}
