"""The base of our actions, which work on the controller and contact no host."""

import os
from typing import Any

from ansible.plugins.action import ActionBase

from .._model.errors import BelfryError
from .._model.options import read_word
from .._model.text import printable
from .compat import mask_secrets, plain
from .environment import warn_of_unknown_keys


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
    def variable_manager(self) -> Any:
        return self._task.get_variable_manager()

    @property
    def check_mode(self) -> bool:
        return bool(self._task.check_mode)

    def publish(self, content: str, path: str | None) -> None:
        """To the file, relative to the user's working directory, or else to the terminal."""
        if not path:
            self._display.display(content)
            return
        path = os.path.abspath(os.path.expanduser(path))
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "w", encoding="utf-8", errors="backslashreplace") as file:
                file.write(mask_secrets(content))
        except OSError as error:
            raise BelfryError(f"cannot write {path}: {error.strerror}") from None
