"""Tells whether two handlers do the same, however they are written."""

from collections import ChainMap
from collections.abc import Mapping
from typing import Any

from ansible.playbook.handler import Handler as CoreHandler

from ..._model.records import Handler
from ..._model.templates import holds_template, squeeze
from ..._steps.effects import literal_boolean, operations_of
from ..._steps.modules import module_of, short_module_name
from ..._templates.evaluator import UNKNOWN, filled
from ..._templates.scanner import names_behind, variables_in, variables_in_expression
from ..compat import C, plain
from . import parents
from .inputs import module_defaults_of
from .scopes import Scopes, loop_variable

_EXPRESSIONS = ("when", "changed_when", "failed_when", "until")
# Keywords that decide what a handler does, beside its module and arguments.
_ACTING_KEYWORDS = (
    *("loop", "loop_with", "notify", "register", "become", "become_user", "remote_user", "connection", "delegate_to"),
    *("run_once", "environment", "ignore_errors", "check_mode", "async_val", "changed_when", "failed_when", "until"),
)
_PLAIN_ARGUMENTS = frozenset(
    ("name", "service", "unit", "state", "enabled", "scope", "daemon_reload", "daemon-reload", "use", "sleep")
) | {"_raw_params", "_uses_shell", "cmd", "argv", "executable", "no_block"}
_SERVICE_KINDS = frozenset(("restart", "reload", "start", "stop", "daemon-reload"))


def logs_in_as_root(task: Any, scope: Mapping[str, Any]) -> bool:
    users = (task.remote_user, C.DEFAULT_REMOTE_USER, scope.get("ansible_user"), scope.get("ansible_ssh_user"))
    return any(isinstance(user, str) and filled(user, scope) == "root" for user in users)


def behaviour_of(task: Any, handler: Handler, scopes: Scopes, needs_root: bool) -> tuple[frozenset[str], ...]:
    """The traits `behaviour` and `extras`. For an include they do not cover the included steps."""
    if handler.inputs.unknown:
        return frozenset(), frozenset()
    scope = scopes.of(task)
    digest, extras = _digest(task, handler, scope, needs_root)
    digests = {digest}
    read = handler.inputs.acting.names | handler.inputs.deciding.names
    if overridden := read and scopes.left_to_inventory(task, names_behind(read, scope)):
        scope = ChainMap(dict.fromkeys(overridden, UNKNOWN), scope)  # type: ignore[arg-type]
        digests.add(_digest(task, handler, scope, needs_root)[0])
    return frozenset(digests - {""}), extras


def _digest(task: Any, handler: Handler, scope: Mapping[str, Any], needs_root: bool) -> tuple[str, frozenset[str]]:
    module = short_module_name(handler.action).replace("systemd_service", "systemd")
    args = {} if handler.includes else {**module_defaults_of(task), **task.args}
    written = {key: _normalised(filled(value, scope)) for key, value in args.items()}
    keywords = {key: plain(value) for key in _ACTING_KEYWORDS if (value := getattr(task, key, None))}
    keywords["when"] = sorted(c.expression for c in handler.conditions if not c.inherited or c.for_handlers)
    if keywords.get("become_user", "root") == "root" and (needs_root or logs_in_as_root(task, scope)):
        # It works only as root, however it gets there. The rule looks at `become` by itself.
        keywords = {key: value for key, value in keywords.items() if key not in ("become", "become_user")}
    if not (handler.notify or handler.registers):
        keywords.pop("changed_when", None)
    names = variables_in([written, keywords]) | variables_in_expression([keywords.get(key) for key in _EXPRESSIONS])
    if module == "template":
        names |= handler.inputs.acting.names
    names = names_behind(names, scope) if names else names
    if any(each in scope and _is_item_of_an_include(task, each) for each in names):
        return "", frozenset()
    values = {name: scope[name] for name in names if scope.get(name, UNKNOWN) is not UNKNOWN}
    looks_in_role = (
        module_of(module).reads_role_files or handler.inputs.acting.lookups or names & {"role_path", "role_name"}
    )
    home = handler.role.path if handler.role and looks_in_role else ""
    if module in ("service", "systemd") and written.keys() <= {"name", "state", "enabled"}:
        module, written["name"] = "service", str(written.get("name")).removesuffix(".service")
    is_plain = handler.effects.kinds <= _SERVICE_KINDS and written.keys() <= _PLAIN_ARGUMENTS
    work, extras = _service_work(module, written) if is_plain else ([module, written], frozenset[str]())
    return parents.digest([work, keywords, values, home]), extras


def _service_work(module: str, args: Mapping[str, Any]) -> tuple[list[Any], frozenset[str]]:
    """What a known step does to services, in a form that a module and a command share, and what it does besides."""
    operations = list(operations_of(module, args))
    main = [each for each in operations if each.verb != "daemon-reload"] or operations
    extras = {"daemon-reload"} if main != operations else set()
    enabled = args.get("enabled")
    work: list[Any] = [
        [each.verb, each.subject.removesuffix(".service"), each.user_scope, each.starts and each.verb == "restart"]
        for each in main
    ]
    if enabled is True:
        return work, frozenset((*extras, "enabled"))
    return work if enabled is None else [*work, enabled], frozenset(extras)


def _is_item_of_an_include(task: Any, name: str) -> bool:
    includes = (parent for parent in parents.parents_of(task) if not isinstance(parent, CoreHandler))
    return name != loop_variable(task) and any(loop_variable(each) == name for each in includes)


def _normalised(value: Any) -> Any:
    """Normalises a value, so that `key=value` text compares equal to the same value in YAML."""
    value = plain(value)
    if isinstance(value, str) and holds_template(value):
        return squeeze(value)
    truth = literal_boolean(value) if isinstance(value, (str, bool)) and not str(value).isdigit() else None
    return truth if truth is not None else str(value) if isinstance(value, int) else value
