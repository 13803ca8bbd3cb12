"""Small plays as plain records, and what the rules say of them."""

from dataclasses import replace
from itertools import count

from ansible_collections.belfry.handlers.plugins.plugin_utils._check import RULE_IDS
from ansible_collections.belfry.handlers.plugins.plugin_utils._check.baseline import Baseline
from ansible_collections.belfry.handlers.plugins.plugin_utils._check.checker import Checker
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.declarations import read_declarations
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.events import FlushStarted, StepFinished
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.options import Options
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.records import (
    Condition,
    Handler,
    Notify,
    Outline,
    Place,
    Role,
    Step,
)
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.results import Flush, Notification, Result
from ansible_collections.belfry.handlers.plugins.plugin_utils._steps.effects import effects_of
from ansible_collections.belfry.handlers.plugins.plugin_utils._steps.supplies import never_saves
from ansible_collections.belfry.handlers.plugins.plugin_utils._steps.traits import traits_of

OURS = "belfry.handlers.linear"
SORTED = {"strategy": OURS, "options": {"order": "sorted"}}
_numbers = count(1)


def place():
    return Place("site.yml", next(_numbers))


def role(name, **fields):
    return Role(next(_numbers), name, name, **fields)


def when(expression, inherited=False, **fields):
    return (Condition(expression, place(), inherited, **fields),)


def _build(record, kind, name, notify, action="command", args=None, changed_when=(), **fields):
    """Keywords that begin with `belfry_` are declarations, `values` are variables, and the others are fields."""
    variables = {key: fields.pop(key) for key in list(fields) if key.startswith("belfry_")}
    values, args = fields.pop("values", {}), args or {}
    traits = traits_of(action, args, values, notifies=bool(notify))
    defaults = {
        "place": place(),
        "source_name": name,
        "notify": tuple(map(Notify, notify)),
        "declared": read_declarations(variables, kind),
        "effects": effects_of(action, args, list(changed_when)),
        "traits": replace(traits, never_saves=never_saves(action, args), **fields.pop("traits", {})),
    }
    return record(str(next(_numbers)), name, action, **defaults | fields)


def step(name, *notify, **fields):
    return _build(Step, "task", name, notify, **fields)


def flush(**fields):
    return _build(Step, "flush", "", (), action="meta", meta="flush_handlers", **fields)


def handler(name, *notify, **fields):
    return _build(Handler, "handler", name, notify, **fields)


def service(name, state, *notify, unit="nginx", **fields):
    return handler(name, *notify, action="service", args={"name": unit, "state": state}, **fields)


def command(name, line, *notify, **fields):
    return handler(name, *notify, args={"cmd": line}, **fields)


def outline(tasks, *blocks, **fields):
    """Every block of handlers is loaded from the start, unless a task says otherwise."""
    for task in tasks:
        task.blocks_loaded = task.blocks_loaded or len(blocks)
    return Outline(str(next(_numbers)), "play", place(), tasks=list(tasks), handler_blocks=list(blocks), **fields)


def flush_started(*handlers):
    return FlushStarted("web", Flush(1, "tasks"), list(handlers))


def step_finished(task, *named, changed=True, cosmetic=(), idle=()):
    fired = tuple(Notification(task, name, name) for name in named if changed)
    return StepFinished("web", task, Result("ok", changed, cosmetic=cosmetic), named, fired, idle)


def findings(rule, play, event=None, for_run=False):
    """What one rule finds in the play, or with an event, in that event."""
    assert rule in RULE_IDS
    checker = Checker(Options(), Baseline(), for_run)
    view = checker.view(play)
    found = checker.observe(event, view) if event else checker.check(view)
    return [finding for finding in found if finding.rule == rule]


def verdicts(rule, play, event=None, for_run=False):
    return [(finding.severity, finding.place) for finding in findings(rule, play, event, for_run)]
