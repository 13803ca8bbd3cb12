# GNU General Public License v3.0 or later (see COPYING)
from typing import Any

from ..plugin_utils._ansible.action import ControllerAction
from ..plugin_utils._app.verbs.owed import owed


class ActionModule(ControllerAction):
    ARGUMENTS = {
        "forget": {"type": "list", "elements": "str", "default": []},
        "all_scopes": {"type": "bool", "default": False},
        "format": {"type": "str", "choices": ["text", "json", "prometheus"]},
        "output": {"type": "str"},
        "exit_code": {"type": "bool", "default": False},
    }

    def work(self, arguments: dict[str, Any], variables: dict[str, Any]) -> dict[str, Any]:
        return {"changed": owed(self.caller, **arguments)}
