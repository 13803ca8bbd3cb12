"""Renders `belfry_payload` in the worker, and tells there whether it is secret."""

from collections.abc import Iterable, Mapping
from functools import cache, partial
from typing import Any

from ..._features.payloads.encoding import encoded
from ..._features.payloads.secrecy import Run, Scope, Source, has_secret_key, reads_a_secret
from ..._model.errors import BelfryError
from ..._templates.secrets import may_give_a_secret
from ..compat import text
from ..reading.parents import parents_of
from ..reading.scopes import loop_variable
from ..vaults import vaults_of
from .in_workers import rendered
from .setters import Setter, Setters

_SECRET = Source(None, Scope({}), is_secret=True)


def render_payload(play: Any, setters: Setters, secret_names: set[str], task: Any, templar: Any) -> tuple[str, bool]:
    variables, written = templar.available_variables, task.vars["belfry_payload"]

    @cache
    def sources_of(name: str, host: object) -> list[Source]:
        if name in secret_names:
            return [_SECRET]
        return [_source_of(setter, name, setters) for setter in setters.of(name, text(host))]

    def host_variables(host: str | None) -> Iterable[Mapping[str, object]]:
        hostvars = variables["hostvars"]
        return (hostvars.raw_get(name) for name in ([host] if host else hostvars) if name in hostvars)

    run = Run(vaults_of(play.get_loader()).is_vaulted, sources_of, host_variables)
    is_secret = reads_a_secret(written, _scope_of(task, variables), run)
    value = rendered(written, templar, is_secret)
    return encoded(value), is_secret or has_secret_key(value)


def _scope_of(task: Any, variables: Mapping[str, object]) -> Scope:
    scope = Scope(variables)
    for owner in (each for each in (task, *parents_of(task)) if loop_variable(each)):
        is_secret = bool(owner.no_log or (owner.loop_with and may_give_a_secret(text(owner.loop_with))))
        for name in (loop_variable(owner), "ansible_loop"):
            scope.loops.setdefault(name, []).append(Source(owner.loop, scope, is_secret))
    return scope


def _source_of(setter: Setter, name: str, setters: Setters) -> Source:
    """A fact is made from its own value. A registered result may repeat any argument or loop item."""
    task = setter.play.core_task(setter.step)
    try:
        variables = setter.play.variables(setter.step, setter.host)
    except BelfryError:
        return _SECRET
    # The `var` of a `debug` is an expression without braces.
    shown = f"{{{{ {task.args['var']} }}}}" if "var" in task.args else None
    written = task.args.get(name, [task.args, task.loop, task.environment, shown])
    scope = _scope_of(task, variables)
    scope.replaced_values = cache(partial(setters.replaced_values, setter))
    return Source(written, scope, bool(task.no_log))
