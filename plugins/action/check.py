# GNU General Public License v3.0 or later (see COPYING)
from typing import Any

from ..plugin_utils._ansible.action import ControllerAction, one_or_many
from ..plugin_utils._app.verbs.check import check


class ActionModule(ControllerAction):
    ARGUMENTS = {
        "playbook": {"type": "raw", "aliases": ["path", "paths"]},
        "format": {"type": "str", "default": "text", "choices": ["text", "json", "sarif", "mermaid"]},
        "output": {"type": "str"},
        "tags": {"type": "list", "elements": "str", "default": []},
        "skip_tags": {"type": "list", "elements": "str", "default": []},
        "limit": {"type": "list", "elements": "str", "default": []},
        "fail_on_unchecked": {"type": "bool", "default": False},
        "baseline": {"type": "str"},
        "write_baseline": {"type": "str"},
    }

    def work(self, arguments: dict[str, Any], variables: dict[str, Any]) -> dict[str, Any]:
        paths = one_or_many(arguments.pop("playbook"))
        arguments = {name: value for name, value in arguments.items() if name in self.ARGUMENTS}
        check(self.caller, paths, limit=",".join(arguments.pop("limit")), **arguments)
        return {}
