# GNU General Public License v3.0 or later (see COPYING)
from typing import Any

from ..plugin_utils._ansible.action import ControllerAction
from ..plugin_utils._app.session import current_session
from ..plugin_utils._app.verbs.report import report


class ActionModule(ControllerAction):
    ARGUMENTS = {
        "trace": {"type": "str"},
        "run": {"type": "str", "default": "all"},
        "format": {"type": "str", "default": "html", "choices": ["html", "mermaid", "junit"]},
        "output": {"type": "str"},
    }

    def work(self, arguments: dict[str, Any], variables: dict[str, Any]) -> dict[str, Any]:
        report(self.caller, own_run=current_session().follower.run_id, **arguments)
        return {}
