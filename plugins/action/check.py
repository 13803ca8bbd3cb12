# GNU General Public License v3.0 or later (see COPYING)
from typing import Any

from ..plugin_utils._app.commands.check import check
from ..plugin_utils._core.action import ControllerAction, one_or_many
from ..plugin_utils._model.errors import BelfryError


class ActionModule(ControllerAction):
    ARGUMENTS = {
        "playbook": {"type": "raw"},
        "format": {"type": "str", "default": "text", "choices": ["text", "json", "sarif", "mermaid"]},
        "output": {"type": "str"},
        "tags": {"type": "list", "elements": "str", "default": []},
        "skip_tags": {"type": "list", "elements": "str", "default": []},
        "limit": {"type": "list", "elements": "str", "default": []},
        "baseline": {"type": "str"},
        "write_baseline": {"type": "str"},
    }

    def work(self, arguments: dict[str, Any], variables: dict[str, Any]) -> dict[str, Any]:
        if not (playbooks := one_or_many(arguments.pop("playbook"))):
            raise BelfryError("say which playbook to check, with -e belfry_playbook=site.yml")
        check(self.caller, playbooks, limit=",".join(arguments.pop("limit")), **arguments)
        return {}
