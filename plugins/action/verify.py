# GNU General Public License v3.0 or later (see COPYING)
from typing import Any

from ..plugin_utils._ansible.action import ControllerAction
from ..plugin_utils._ansible.environment import configured_options
from ..plugin_utils._app.session import current_session
from ..plugin_utils._model.errors import BelfryError
from ..plugin_utils._output.reasons import cause_and_advice
from ..plugin_utils._output.verify import AS_EXPECTED, failure_lines
from ..plugin_utils._trace.expectations import Expectations
from ..plugin_utils._trace.source import load_runs


def _names(value: object) -> list[str]:
    """One name or a list. Core would split a name at its commas."""
    return [str(name) for name in (value if isinstance(value, list) else [] if value is None else [value])]


class ActionModule(ControllerAction):
    ARGUMENTS = {
        "trace": {"type": "str"},
        "run": {"type": "str", "default": "all"},
        "hosts": {"type": "list", "elements": "str"},
        "ran": {"type": "raw"},
        "not_ran": {"type": "raw"},
        "order": {"type": "list", "elements": "str", "default": []},
        "nothing_lost": {"type": "bool", "default": False},
    }

    def work(self, arguments: dict[str, Any], variables: dict[str, Any]) -> dict[str, Any]:
        if not any(arguments[name] for name in ("ran", "not_ran", "order", "nothing_lost")):
            raise BelfryError("there is nothing to verify; give ran, not_ran, order or nothing_lost")
        if arguments["hosts"] == []:
            raise BelfryError("`hosts` is empty, so there is nothing to verify")
        runs = load_runs(
            arguments["trace"],
            arguments["run"],
            configured_options(),
            current_session().follower.run_id,
            True,
            cause_and_advice,
        )
        expect = Expectations(runs, arguments["hosts"] or [])
        failures = [
            *(failure for name in _names(arguments["ran"]) for failure in expect.ran(name)),
            *(failure for name in _names(arguments["not_ran"]) for failure in expect.not_ran(name)),
            *(expect.order(arguments["order"]) if arguments["order"] else ()),
            *(expect.nothing_lost() if arguments["nothing_lost"] else ()),
        ]
        if failures:
            raise BelfryError("\n".join(failure_lines(failures)))
        judged = [{"id": run.id, "playbook": run.playbook, "time": run.time} for run in runs if run.has_handlers]
        return {"msg": AS_EXPECTED, "runs": judged}
