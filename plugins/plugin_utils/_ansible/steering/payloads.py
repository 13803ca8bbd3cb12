"""Renders `belfry_payload` in the worker, and tells there whether it is secret."""

from collections import ChainMap
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from ..._features.payloads.encoding import encoded
from ..._features.payloads.secrecy import Run, Scope, Source, has_secret_key, may_give_a_secret, reads_a_secret
from ..compat import as_list, text
from ..reading.scopes import loop_variable
from ..reading.surroundings import parents_of, roles_of
from ..vaults import vaults_of
from .in_workers import rendered


def render_payload(
    play: Any, setters: Mapping[str, Mapping[str, Any]], secret_names: set[str], task: Any, templar: Any
) -> tuple[str, bool]:
    """`setters` has, for each variable, the tasks that have set or registered it."""
    variables, written = templar.available_variables, task.vars["belfry_payload"]
    prompts = (each for each in as_list(play.vars_prompt) if each.get("private", True))
    secret_names = secret_names | {text(each.get("name")) for each in prompts}

    @cache
    def sources_of(name: str) -> list[Source]:
        if name in secret_names:
            return [Source(None, Scope({}), is_secret=True)]
        return [_source_of(setter, name, variables) for setter in setters.get(name, {}).values()]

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


def _source_of(setter: Any, name: str, variables: Mapping[str, object]) -> Source:
    """A fact is made from its own value. A registered result may repeat any argument or loop item."""
    roles = roles_of(setter)[::-1]
    layers: list[Any] = [setter.get_vars(), variables, *(role.get_vars() for role in roles)]
    layers += [role.get_default_vars() for role in roles]
    written = setter.args.get(name, [setter.args, setter.loop, setter.environment])
    return Source(written, _scope_of(setter, ChainMap(*layers)), bool(setter.no_log))
