"""Turns core's tasks and handlers into plain records, without changing them."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

from ansible.playbook.handler import Handler as CoreHandler
from ansible.playbook.task_include import TaskInclude

from ..._model.declarations import Kind, Problem, is_declaration, read_declarations
from ..._model.effects import CHANGING_KINDS, Effects, Unit
from ..._model.records import Handler, Naming, Notify, Role, Step
from ..._model.templates import holds_template, is_template, strings_in
from ..._model.traits import NO_TRAITS, Traits
from ..._steps.effects import PATH_ARGUMENTS, arguments_of, bears_on_handlers, effects_of, kinds_of
from ..._steps.modules import is_inert, module_of, short_module_name
from ..._steps.starts import always_changes
from ..._templates.evaluator import substitute
from ..._templates.precedence import by_precedence
from ..._templates.scanner import names_behind, variables_in, variables_in_expression
from ..compat import C, as_list, meta_of, plain, text
from ..environment import delivery_request
from . import parents
from .block_declarations import handed_down
from .inputs import inputs_of, module_defaults_of
from .inventory import rendered_for_all_hosts
from .isolation import Renderer
from .places import place_of, place_of_keyword
from .shadowed_modules import is_namesake

_EXPRESSIONS = ("when", "changed_when", "failed_when", "until")
_HARMLESS_METAS = ("noop", "reset_connection")
# These can differ between the start of the run and the moment when core renders a name.
_VOLATILE = frozenset(
    ("groups", "hostvars", "vars", "now", "role_names", "ansible_role_names", "ansible_play_hosts", "play_hosts")
) | {"ansible_play_batch", "ansible_play_hosts_all"}
_CHANCE = re.compile(r"\bnow\s*\(|\|\s*(?:[\w.]+\.)?(?:random|shuffle|strftime)\b")


class _Used(NamedTuple):
    """The variables in what a task does, and those in its conditions."""

    acting: set[str]
    deciding: set[str]


class Describer:
    """Describes the steps of one play. Without a renderer, it leaves templates as written and sets `incomplete`."""

    # Only the rules use a step's traits, so a run without rules turns this off.
    reads_traits = True
    # Set by a run whose ledger has a hold of `belfry hold`, which no play shows.
    has_stored_hold = False

    def __init__(self, play: Any, renderer: Renderer | None = None, has_hold: bool = False) -> None:
        self.has_hold = has_hold
        self.renderer = renderer
        self.incomplete = False
        self.uid_prefix = ""
        self._read_traits: Callable[[Any, Step], Traits] = lambda _task, _step: NO_TRAITS
        if self.reads_traits:
            from .traits import TraitReader

            self._read_traits = TraitReader(play, renderer).read
        self._roles: dict[tuple[int, ...], tuple[Role, object]] = {}
        self._volatile = _VOLATILE | {
            text(prompt.get("name")) for prompt in as_list(play.vars_prompt) if isinstance(prompt, Mapping)
        }
        self._sections = {
            block._uuid: section for section in ("pre_tasks", "post_tasks") for block in getattr(play, section)
        }

    def describe(self, task: Any, nested: bool = False) -> Step:
        return self.handler(task, nested) if isinstance(task, CoreHandler) else self._task(task)

    def _task(self, task: Any) -> Step:
        step = Step(**self._common_fields(task))
        step.section = next(
            (self._sections[p._uuid] for p in parents.parents_of(task) if p._uuid in self._sections), "tasks"
        )
        kind: Kind = "include" if step.includes else "task"
        if step.meta:
            kind = "flush" if step.meta == "flush_handlers" else "meta"
        self._fill(step, task, kind)
        step.traits = self._read_traits(task, step)
        return step

    def handler(self, task: Any, nested: bool = False) -> Handler:
        handler = Handler(**self._common_fields(task))
        self._fill(handler, task, "step" if nested else "handler")
        handler.listen = tuple(text(topic) for topic in as_list(task.listen))
        handler.wrappers, handler.dead_section = parents.handler_wrappers(task)
        handler.ignores_errors = task.ignore_errors is True
        handler.ignores_unreachable = task.ignore_unreachable is True
        is_special_step = nested and (handler.dead_section or handler.meta and handler.meta not in _HARMLESS_METAS)
        handler.failure_is_special = bool(task.run_once or task.any_errors_fatal or is_special_step)
        handler.runs_once = bool(task.run_once)
        handler.no_log = bool(task.no_log) or bool(C.DEFAULT_NO_LOG)
        handler.inputs = inputs_of(task, nested)
        handler.traits = self._read_traits(task, handler)
        if parents.is_set_around(task, "belfry_replay") and not nested and handler.declared.replay != "never":
            handler.declared = replace(handler.declared, replay="unclear")
        self.incomplete |= handler.includes and not nested
        if is_template(handler.source_name) and not nested:
            handler.naming, handler.name = self._name(task, handler)
        if parameters := parents.parameters_of(task):
            variables = _variables_of(task)
            if handler.includes:
                variables = variables._replace(
                    acting={n for n in parameters if not n.startswith(parents.CORE_PREFIXES)}
                )
            handler.settings, handler.target = self._settings(task, handler, parameters, variables)
        return handler

    def narrow_settings(self, task: Any, handler: Handler) -> None:
        """Digests only the role parameters that an include's steps use. Until they are read, all parameters count."""
        if parameters := parents.parameters_of(task):
            settings, target = self._settings(task, handler, parameters, _variables_of(task))
            handler.settings = parents.digest([settings, *(step.settings for step in handler.steps if step.settings)])
            targets = [] if handler.naming == "rendered" else [target, *(step.target for step in handler.steps)]
            handler.target = parents.digest([each for each in targets if each])

    def _common_fields(self, task: Any) -> dict[str, Any]:
        written = _written_name(task)
        return {
            "uid": self.uid_prefix + task._uuid,
            "name": text(task.name or ""),
            "source_name": text(written or ""),
            "action": text(task.action),
            "place": place_of(task),
            "role": self._role(task),
            "meta": meta_of(task),
            "includes": isinstance(task, TaskInclude),
            "loops": task.loop is not None,
            "loop_templates": tuple(text(each) for each in strings_in(task.loop) if is_template(each)),
            "in_rescue": _is_in_rescue(task),
        }

    def _role(self, task: Any) -> Role | None:
        roles = parents.roles_of(task)
        key = tuple(map(id, roles))
        if roles and key not in self._roles:
            # The roles are kept here so that their ids are not reused.
            self._roles[key] = (parents.describe_role(task), roles)
        return self._roles[key][0] if roles else None

    def _fill(self, step: Step, task: Any, kind: Kind) -> None:
        written = {**(handed_down(task, step.role) if kind == "handler" else {}), **task.vars}
        declared = {
            text(name): self._declared(name, value, task) for name, value in written.items() if is_declaration(name)
        }
        step.declared = read_declarations(declared, kind)
        if not step.declared.notify and holds_template(written.get("belfry_notify")):
            # The template gives no request now, but may give one when the task runs, so keep it as written.
            step.declared = read_declarations(declared | {"belfry_notify": plain(written["belfry_notify"])}, kind)
        if kind == "handler" and "belfry_serial" in written and holds_template(written["belfry_serial"]):
            step.declared = replace(step.declared, has_size_template=True)
        if step.declared.cancels and always_changes(step.action, task.args, bool(task.changed_when)):
            message = f"`belfry_cancels` is on a `{short_module_name(step.action)}` task that always reports a change"
            problem = Problem("belfry_cancels", message, "give the task `changed_when` or `creates`")
            step.declared = replace(step.declared, cancels=(), problems=(*step.declared.problems, problem))
        if step.declared.payload:
            sources = strings_in([task.vars["belfry_payload"], task.loop])
            step.payload_templates = tuple(text(each) for each in sources if is_template(each))
        entries = [] if step.includes or step.meta else as_list(task.notify)
        if entries and module_of(step.action).family == "file":
            step.path_sources = tuple(strings_in(plain([[task.args.get(key) for key in PATH_ARGUMENTS], task.loop])))
        if (entries or step.in_handlers) and (around := parents.ignored_around(task)):
            step.declared = replace(step.declared, ignore=step.declared.ignore + around)
        may_await_a_change = any("change" in text(each) for each in as_list(task.when))
        if entries or declared or step.in_handlers or step.meta or step.includes or may_await_a_change:
            step.conditions = parents.conditions_of(task)
        if self.has_hold or self.has_stored_hold or delivery_request():
            from .delivery import facts_of

            step.delivery = facts_of(task, lambda value: self._declared("belfry_needed", value, task))
        step.gates, step.registers = parents.gates_of(task), registered_by(task)
        if short_module_name(step.action) == "set_fact":
            step.facts = frozenset(map(text, task.args)) - {"cacheable"}
            step.fact_templates = tuple(text(each) for each in strings_in(task.args) if is_template(each))
        if entries or step.declared.notify or step.in_handlers or bears_on_handlers(step.action, task.args):
            step.effects = self._effects(task)
        elif not is_namesake(task):
            step.effects = _as_run(task, Effects(kinds=kinds_of(step.action, _arguments(task))))
        if entries or step.bears_on_handlers:
            step.no_log = bool(task.no_log) or bool(C.DEFAULT_NO_LOG)
        if entries:
            step.notify = tuple(self._notify(entry, task) for entry in entries)
            if not parents.own(task, "notify"):
                source = next((parent for parent in parents.parents_of(task) if parents.own(parent, "notify")), task)
                step.notify_inherited_from = place_of_keyword(source, "notify")

    def _declared(self, name: str, value: object, task: Any) -> Any:
        if name == "belfry_payload":
            return None
        if (
            name in ("belfry_serial", "belfry_notify", "belfry_cancels", "belfry_needed")
            and self.renderer
            and holds_template(value)
        ):
            return rendered_for_all_hosts(value, task, self.renderer)
        return self._render(value, task)

    def _render(self, value: object, task: Any) -> Any:
        if not holds_template(value):
            return plain(value)
        self.incomplete = True
        return self.renderer.render(value, task)[1] if self.renderer else plain(value)

    def _notify(self, entry: object, task: Any) -> Notify:
        if not is_template(entry) or not self.renderer:
            return Notify(text(entry))
        naming, rendered = self.renderer.render(entry, task)
        return Notify(text(entry), notification_names(rendered) if naming == "rendered" else ())

    def _name(self, task: Any, handler: Handler) -> tuple[Naming, str]:
        self.incomplete = True
        if not self.renderer:
            return "unknown", handler.source_name
        naming, name = self.renderer.render(_written_name(task), task)
        used = names_behind(variables_in(handler.source_name), self.renderer.variables(task))
        # Core renders a listener's name with a host's variables when it runs, so an undefined name may resolve later.
        if used & self._volatile or (naming == "undefined" and handler.listen):
            return "unknown", handler.source_name
        return naming, text(name)

    def _settings(self, task: Any, handler: Handler, parameters: Mapping[str, Any], used: _Used) -> tuple[str, str]:
        scopes = (parameters, parents.locals_of(task))
        acting, deciding = names_behind(used.acting, *scopes), names_behind(used.deciding, *scopes)
        values = {
            name: self._render_if_stable(parameters[name], task) for name in acting | deciding if name in parameters
        }
        # A name that carries a parameter already says what the handler acts on.
        target = {} if handler.naming == "rendered" else {name: values[name] for name in values.keys() & acting}
        return parents.digest(values), parents.digest(target)

    def _render_if_stable(self, value: object, task: Any) -> Any:
        """Renders the value, unless it uses the time or chance and so would differ in every run."""
        return plain(value) if any(map(_CHANCE.search, strings_in(value))) else self._render(value, task)

    def _effects(self, task: Any) -> Effects:
        def bind(name: str) -> Unit:
            context: dict[str, object] = {"@delegate_to": task.delegate_to} if task.delegate_to else {}
            if is_template(name):
                scopes = (parents.parameters_of(task), parents.locals_of(task))
                given = [task._role._role_params] if task._role else []
                name = substitute(name, by_precedence(role_parameters=given, tasks=[task.vars]))
                for variable in names_behind(variables_in(name), *scopes):
                    context |= next(({variable: each[variable]} for each in scopes if variable in each), {})
            return Unit(text(name), parents.digest(context))

        args, loop_var = _arguments(task), text(getattr(task.loop_control, "loop_var", None) or "item")
        effects = effects_of(
            text(task.action),
            args,
            as_list(task.changed_when),
            plain(task.loop),
            bind,
            loop_var=loop_var,
            user=text(task.become_user or ""),
            is_namesake=is_namesake(task),
        )
        if isinstance(task, CoreHandler) and ("opaque" in effects.kinds or isinstance(task, TaskInclude)):
            effects = replace(effects, arguments=arguments_of(args, _variables_around(task)))
        return _as_run(task, effects)


def _as_run(task: Any, effects: Effects) -> Effects:
    """With `check_mode: true` a known step changes nothing. It counts as a wait, since its result may be a gate."""
    if parents.own(task, "check_mode") != [True]:
        return effects
    would_change = "opaque" not in effects.kinds and not effects.kinds.isdisjoint(CHANGING_KINDS)
    return replace(effects, acts=(), unit_files=(), kinds=frozenset(["wait"]) if would_change else effects.kinds)


def _arguments(task: Any) -> dict[str, Any]:
    if is_inert(text(task.action)):
        return {}
    return {key: plain(value) for key, value in {**module_defaults_of(task), **task.args}.items() if key != "content"}


def _variables_around(task: Any) -> dict[str, Any]:
    """The `vars` of a task and its parents. A loop variable stands for its whole loop."""
    found: dict[str, Any] = {}
    for owner in reversed([task, *parents.parents_of(task)]):
        found |= plain(owner.vars)
        if getattr(owner, "loop", None) is not None:
            found[text(getattr(owner.loop_control, "loop_var", None) or "item")] = [plain(owner.loop)]
    return found


def _is_in_rescue(task: Any) -> bool:
    """Core's copies of a block may leave out its tasks, but they keep the YAML that it was loaded from."""
    sources = [getattr(each, "_ds", None) for each in (task, *parents.parents_of(task))]
    return any(
        isinstance(outer, Mapping) and any(each is inner for each in as_list(outer.get("rescue")))
        for inner, outer in pairwise(sources)
    )


def registered_by(task: Any) -> frozenset[str]:
    return frozenset(map(text, task.register if isinstance(task.register, Mapping) else as_list(task.register)))


def _variables_of(task: Any) -> _Used:
    source = task._ds
    acting = variables_in([value for key, value in source.items() if key not in _EXPRESSIONS and key != "vars"])
    return _Used(acting, variables_in_expression([source[key] for key in _EXPRESSIONS if key in source]))


def _written_name(task: Any) -> object:
    """The name as in the YAML. Core overwrites `task.name` once it has rendered it."""
    source = getattr(task, "_ds", None)
    return source.get("name") if isinstance(source, Mapping) else task.name


def notification_names(notify: object) -> tuple[str, ...]:
    """The names in a rendered `notify`. An entry that was never rendered names nothing."""
    names = (text(entry) for entry in as_list(notify))
    return tuple(name for name in names if not is_template(name) and not name.startswith("__omit_place_holder__"))
