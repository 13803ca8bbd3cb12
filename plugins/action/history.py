# GNU General Public License v3.0 or later (see COPYING)
from typing import Any

from ..plugin_utils._ansible.action import ControllerAction, one_or_many
from ..plugin_utils._app.verbs.history import history


class ActionModule(ControllerAction):
    ARGUMENTS = {
        "handler": {"type": "raw"},
        "since": {"type": "str"},
        "format": {"type": "str", "choices": ["text", "json"]},
        "output": {"type": "str"},
    }

    def work(self, arguments: dict[str, Any], variables: dict[str, Any]) -> dict[str, Any]:
        history(self.caller, handler=one_or_many(arguments.pop("handler")), **arguments)
        return {}
