"""Compares a handler's arguments with the options and choices that its module documents. The module is read as text."""

import ast
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import yaml
from ansible.plugins.loader import module_loader

from ..._model.near_misses import closest
from ..._model.templates import is_template
from ..._model.traits import RejectedValue
from ..._steps.effects import literal_boolean
from ..._steps.modules import short_module_name
from ..compat import as_list, text
from .grep_variables import text_of

_DOCUMENTATION = re.compile(r"""^DOCUMENTATION\s*=\s*[ru]?('\''|"\"")\\?(.*?)\1""", re.MULTILINE | re.DOTALL)
_LOADER: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
# These hand their arguments on to other modules, so they take those modules' options too.
_HANDS_ON = {
    "service": ("systemd_service", "sysvinit"),
    "shell": ("command",),
    "dnf": ("dnf5",),
    "yum": ("dnf", "dnf5"),
}


class _Module(NamedTuple):
    # By the name and each alias of an option that takes one word.
    choices: Mapping[str, tuple[str, ...]] = {}
    source: str = ""
    ignores_case: bool = False
    # Every option and alias. Only for a module of core that takes no option from a documentation fragment.
    options: tuple[str, ...] = ()


def rejected_value(task: Any) -> RejectedValue | None:
    """Judges only literal words. Core turns a boolean into one of the choices, so that is left alone."""
    words = {text(key): text(value) for key, value in task.args.items() if isinstance(value, str)}
    words = {key: value for key, value in words.items() if not key.startswith("_") and not is_template(value)}
    if not task.args:
        return None
    module = _module(text(task.action), tuple(map(text, as_list(task.collections))))
    family = [
        module,
        *(_module(f"ansible.builtin.{each}", ()) for each in _HANDS_ON.get(short_module_name(task.action), ())),
    ]
    # The others run on the controller, where some ignore an argument that they do not know.
    if module.options and any("AnsibleModule(" in each.source for each in family):
        for key in map(text, task.args):
            if not (key.startswith("_") or is_template(key) or key == "notify" or any(_takes(m, key) for m in family)):
                return RejectedValue(key, (), closest(key, [name for each in family for name in each.options], 0.5))
    for option, value in words.items():
        choices = module.choices.get(option, ())
        is_listed = value.lower() in map(str.lower, choices) if module.ignores_case else value in choices
        if choices and not is_listed and literal_boolean(value) is None and not _is_in_code(module, value, choices):
            return RejectedValue(option, choices, closest(value.lower(), choices))
    return None


def _takes(module: _Module, option: str) -> bool:
    """The code may define an option that the documentation leaves out."""
    name = re.escape(option)
    return option in module.options or bool(re.search(rf"""\b{name}=dict\(|['"]{name}['"] *[]:,]""", module.source))


@cache
def _module(action: str, collections: tuple[str, ...]) -> _Module:
    """Has no choices if the module is not installed, or its documentation cannot be read."""
    with suppress(Exception):
        found = module_loader.find_plugin_with_context(
            action, ignore_deprecated=True, collection_list=list(collections) or None
        )
        path = text(found.plugin_resolved_path or "")
        stem = os.path.splitext(path)[0]
        source = text_of(f"{stem}.py") or text_of(path)
        if match := _DOCUMENTATION.search(source):
            documentation = yaml.load(match[2], _LOADER)
        else:
            documentation = yaml.load(text_of(f"{stem}.yml") or text_of(f"{stem}.yaml"), _LOADER)["DOCUMENTATION"]
        options = {
            name: option
            for key, option in documentation["options"].items()
            for name in (key, *as_list(option.get("aliases")))
        }
        choices = {
            name: tuple(map(str, option["choices"]))
            for name, option in options.items()
            if isinstance(option.get("choices"), (list, dict)) and option.get("type", "str") == "str"
        }
        fragments = as_list(documentation.get("extends_documentation_fragment"))
        is_whole = found.plugin_resolved_collection == "ansible.builtin" and all(
            "action_" in each for each in fragments
        )
        return _Module(choices, source, os.path.exists(f"{stem}.ps1"), tuple(options) if is_whole else ())
    return _Module()


def _is_in_code(module: _Module, value: str, choices: tuple[str, ...]) -> bool:
    """Whether the code lists the value beside a documented one. Many modules still take an older spelling."""
    with suppress(SyntaxError, ValueError, RecursionError):
        for node in ast.walk(ast.parse(module.source)):
            if isinstance(node, (ast.List, ast.Tuple, ast.Set, ast.Dict)):
                items = node.keys if isinstance(node, ast.Dict) else node.elts
                listed = {each.value for each in items if isinstance(each, ast.Constant)}
                if value in listed and not listed.isdisjoint(choices):
                    return True
    return False
