# GNU General Public License v3.0 or later (see COPYING)
import json
from contextlib import closing
from typing import Any

from ..plugin_utils._core import environment
from ..plugin_utils._core.action import ControllerAction
from ..plugin_utils._core.terminal import Terminal
from ..plugin_utils._ledger.debt import by_id
from ..plugin_utils._ledger.location import choose_store, standing_debts
from ..plugin_utils._model.errors import BelfryError
from ..plugin_utils._model.options import read_words
from ..plugin_utils._model.text import Line, columns, counted
from ..plugin_utils._render.debts import RUN_AGAIN, how_to_forget, owed_elsewhere, owed_entry


class ActionModule(ControllerAction):
    ARGUMENTS = {"forget": {"type": "list", "elements": "str", "default": []}, "output": {"type": "str"}}

    def work(self, arguments: dict[str, Any], variables: dict[str, Any]) -> dict[str, Any]:
        options, terminal = environment.configured_options(), Terminal()
        scope, wanted = environment.scope(options), read_words(arguments["forget"])
        within = set(variables["ansible_play_hosts_all"]) if environment.argument("subset") else None
        with closing(choose_store(options, scope)) as store:
            owed = by_id(standing_debts(store, scope, within))
            ours = {debt.row for debts in owed.values() for debt in debts}
            hosts = within or {*map(str, variables["groups"]["all"]), "localhost"}
            others = by_id(debt for debt in store.debts(scope.name, hosts, elsewhere=True) if debt.row not in ours)
            if unknown := [each for each in wanted if each != "all" and each not in owed]:
                raise BelfryError(
                    f"no debt has the id {', '.join(unknown)} in the scope {scope.name}; nothing was forgotten"
                )
            forgotten = {key: owed[key] for key in (list(owed) if "all" in wanted else wanted)}
            if forgotten and not self.check_mode:
                store.apply(remove=[debt for key in forgotten for debt in owed.pop(key)], durable=True)

        entries = sorted(map(owed_entry, owed.values()), key=lambda entry: (entry["host"], entry["since"]))
        gone = [owed_entry(debts) for debts in forgotten.values()]
        rows = [(e["id"], e["host"], owed[e["id"]][0].terms.handler.label, e["since"], e["why"]) for e in entries]
        left, foreign = [debts[0] for debts in owed.values()], [debts[0] for debts in others.values()]
        verb = "Would forget" if self.check_mode else "Forgot"
        terminal.show(
            [
                *(Line(f"{verb} `{entry['handler']}` on {entry['host']}.", "changed") for entry in gone),
                Line(f"{counted(len(entries), 'handler')} owed in the scope {scope.name}{':' if entries else '.'}"),
                *(Line(row, "warning") for row in columns(rows)),
                *([RUN_AGAIN] if left else ()),
                *how_to_forget(left, environment.scope_arguments()),
                *owed_elsewhere((debt.scope, debt.host) for debt in foreign),
                *(
                    Line(f"  {row}")
                    for row in columns([(d.host, d.terms.handler.label, d.scope) for d in foreign[:20]])
                ),
            ]
        )
        if arguments["output"]:
            elsewhere = [{**owed_entry(debts), "scope": debts[0].scope} for debts in others.values()]
            report = {"format": 1, "scope": scope.name, "owed": entries, "forgotten": gone, "other_scopes": elsewhere}
            self.publish(json.dumps(report, indent=2) + "\n", arguments["output"])
        return {"changed": bool(forgotten)}
