"""Reads from one of core's handlers what it depends on."""

import json
from collections.abc import Mapping
from typing import Any

from ansible.playbook.handler import Handler as CoreHandler

from ..._model.effects import short_module_name
from ..._model.inputs import Inputs, Reads, is_pure, merged, reads_in, reads_in_expression, without_secrets
from ..compat import as_list, plain, text
from . import surroundings


def module_defaults_of(task: Any) -> dict[str, Any]:
    module = short_module_name(text(task.action))
    layers = (layer for layer in as_list(task.module_defaults) if isinstance(layer, Mapping))
    given = (values for layer in layers for name, values in layer.items() if short_module_name(text(name)) == module)
    return {key: value for values in given if isinstance(values, Mapping) for key, value in values.items()}


def inputs_of(task: Any, nested: bool) -> Inputs:
    """`changed_when`, `failed_when` and `until` only judge what it did, so they are left out."""
    environment = surroundings.own(task, "environment")
    written = plain([task.action, task.args, task.loop, task.notify, task.become_user, task.delegate_to, environment])
    around = {} if surroundings.own(task, "delegate_to") else {"delegate_to": task.delegate_to}
    around["module_defaults"] = module_defaults_of(task)
    if "$" in str(written[1]):
        around["environment"] = [each for each in as_list(task.environment) if each not in environment]
    around = {key: plain(value) for key, value in around.items() if value}
    # The variables of an included step are not among its handler's, so follow them here.
    owners = (task, *surroundings.parents_of(task)) if nested else ()
    local = plain([each.vars for each in owners if isinstance(each, CoreHandler) or _is_among_handlers(each)])
    everything = [written, around, local, plain(task.name) if task.no_log else None]
    shown = without_secrets(everything)
    acting = reads_in(shown)
    if task.loop_with and not is_pure(text(task.loop_with)):
        acting = merged([acting, Reads(lookups=frozenset([text(task.loop_with)]))])
    hidden = frozenset(path[-1] for path in reads_in(everything).paths - acting.paths)
    inherited = tuple((key, json.dumps(without_secrets(value), sort_keys=True)) for key, value in around.items())
    code = surroundings.digest(without_secrets([short_module_name(written[0]), *written[1:3]]))
    return Inputs(acting, reads_in_expression(plain(task.when)), hidden, inherited, code)


def _is_among_handlers(block: Any) -> bool:
    return bool(getattr(block, "_use_handlers", False))
