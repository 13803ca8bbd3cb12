# GNU General Public License v3.0 or later (see COPYING)
from typing import Any

from ..plugin_utils._app.session import current_session
from ..plugin_utils._core.action import ControllerAction
from ..plugin_utils._core.environment import configured_options
from ..plugin_utils._core.terminal import Terminal
from ..plugin_utils._model.text import Line
from ..plugin_utils._render.html import html
from ..plugin_utils._render.junit import junit
from ..plugin_utils._render.mermaid import mermaid
from ..plugin_utils._trace.source import load_runs


class ActionModule(ControllerAction):
    ARGUMENTS = {
        "trace": {"type": "str"},
        "run": {"type": "str", "default": "all"},
        "format": {"type": "str", "default": "html", "choices": ["html", "mermaid", "junit"]},
        "output": {"type": "str"},
    }

    def work(self, arguments: dict[str, Any], variables: dict[str, Any]) -> dict[str, Any]:
        runs = load_runs(
            arguments["trace"], arguments["run"], configured_options(), current_session().follower.run_id, False
        )
        if arguments["format"] == "html":
            content, output = html(runs), arguments["output"] or "belfry-report.html"
        elif arguments["format"] == "junit":
            content, output = junit(runs), arguments["output"]
        else:
            content, output = mermaid([play.graph for run in runs for play in run.plays]), arguments["output"]
        self.publish(content, output)
        if output:
            Terminal().show([Line(f"Wrote {output}")])
        return {}
