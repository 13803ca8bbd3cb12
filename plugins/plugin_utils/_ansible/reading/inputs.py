"""Reads the variables, lookups and keywords that a handler depends on."""

import json
import re
from collections import ChainMap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.playbook.handler import Handler as CoreHandler

from ..._model.inputs import Inputs, Loop, Reads, merged
from ..._model.templates import is_template
from ..._steps.modules import is_inert, module_of, short_module_name
from ..._templates.scanner import is_pure, reads_in, reads_in_expression
from ..._templates.secrets import split_reads, without_secrets
from ..compat import as_list, plain, text
from . import parents


def module_defaults_of(task: Any) -> dict[str, Any]:
    module = short_module_name(text(task.action))
    layers = (layer for layer in as_list(task.module_defaults) if isinstance(layer, Mapping))
    given = (values for layer in layers for name, values in layer.items() if short_module_name(text(name)) == module)
    return {key: value for values in given if isinstance(values, Mapping) for key, value in values.items()}


def inputs_of(task: Any, nested: bool) -> Inputs:
    """Leaves out `changed_when`, `failed_when` and `until`, which judge the result but do not change the act."""
    environment = parents.own(task, "environment")
    written = plain([task.action, task.args, task.loop, task.notify, task.become_user, task.delegate_to, environment])
    around = {} if parents.own(task, "delegate_to") else {"delegate_to": task.delegate_to}
    around["module_defaults"] = module_defaults_of(task)
    module = short_module_name(written[0])
    if not (is_inert(module) or module_of(module).ignores_environment):
        around["environment"] = [each for each in as_list(task.environment) if each not in environment]
    if not (is_inert(module) or parents.own(task, "become_user") or task.become_user == "root"):
        around["become_user"] = task.become_user
    around = {key: plain(value) for key, value in around.items() if value}
    # The variables of an included step are not among its handler's, so follow them here.
    owners = (task, *parents.parents_of(task)) if nested else ()
    local = plain([each.vars for each in owners if isinstance(each, CoreHandler) or _is_among_handlers(each)])
    template = _template_of(task) if module.endswith("template") else ""
    everything = [written, around, local, template, plain(task.name) if task.no_log else None]
    acting, secret = split_reads(everything)
    item = text(getattr(task.loop_control, "loop_var", None) or "item")
    if {(item,), (item, "value")} & secret.paths:
        # The loop's items are the passwords.
        secret = merged([secret, Reads(reads_in(plain(task.loop)).paths)])
    if task.loop_with and not is_pure(text(task.loop_with)):
        acting = merged([acting, Reads(lookups=frozenset([text(task.loop_with)]))])
    inherited = tuple((key, json.dumps(value, sort_keys=True)) for key, value in around.items())
    code = parents.digest(without_secrets([module, *written[1:3]]))
    unknown = "loads_variables" if module == "include_vars" else "unread_template" if template is None else ""
    connection = task.vars.get("ansible_connection") or task.connection
    has_variables = any(each.vars for each in (task, *parents.parents_of(task)))
    connection, port, delegate = (text(plain(each) or "") for each in (connection, task.port, task.delegate_to))
    deciding = reads_in_expression(plain(task.when))
    route = connection, port, delegate, has_variables, json.dumps(dict(ChainMap(*local)))
    # A vaulted item is only its ciphertext here, which names no host.
    items = json.dumps(written[2]) if nested and delegate else ""
    loop = Loop(items, plain(task.loop_with), item) if items and "$ANSIBLE_VAULT" not in items else Loop()
    return Inputs(acting, deciding, secret, inherited, code, unknown, *route, loop)


def _template_of(task: Any) -> str | None:
    source = text(task.args.get("src", ""))
    if is_template(source):
        return None
    try:
        path = task.get_loader().path_dwim_relative_stack(task.get_search_path(), "templates", source)
        content = Path(path).read_text(encoding="utf-8", errors="replace")
    except (AnsibleError, OSError):
        return None
    return (
        None
        if re.search(r"\{%[-+]?\s*(include|import|from|extends)\b|^#jinja2:|^\$ANSIBLE_VAULT", content)
        else content
    )


def _is_among_handlers(block: Any) -> bool:
    return bool(getattr(block, "_use_handlers", False))
