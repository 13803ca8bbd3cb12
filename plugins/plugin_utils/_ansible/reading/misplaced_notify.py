"""Finds a `notify` that is written where core does not take it for one."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from ansible.plugins.loader import fragment_loader, module_loader
from ansible.utils.plugin_docs import get_docstring

from ..._model.errors import UntrustedError
from ..._model.traits import Misplaced
from ..._steps.modules import module_of
from ..compat import as_list, meta_of, plain, text
from . import parents

_LAST_LINES = re.compile(r"\snotify:((?:\s+\S.*)+)\s*\Z")


def misplaced_notify(task: Any, may_load_plugins: bool) -> Misplaced | None:
    module = module_of(text(task.action))
    if meta_of(task) and (entries := parents.own(task, "notify")):
        return Misplaced("meta", _names(entries))
    if "notify" in task.args and not module.takes_any_argument:
        collections = tuple(map(text, as_list(task.collections)))
        takes_it = _has_option(text(task.action), collections) if may_load_plugins else None
        how: Any = "argument" if takes_it is None else "rejected"
        return None if takes_it else Misplaced(how, _names(as_list(task.args["notify"])))
    script = (task.args.get("_raw_params") or task.args.get("cmd")) if module.family == "command" else None
    if isinstance(script, str) and "notify:" in script and (match := _LAST_LINES.search(text(script))):
        lines = match.group(1).replace(",", "\n").splitlines()
        return Misplaced("text", tuple(filter(None, (line.strip(" \t-[]\"'") for line in lines))))
    return None


def _names(entries: list[Any]) -> tuple[str, ...]:
    return tuple(each for each in plain(entries) if isinstance(each, str))


@cache
def _has_option(action: str, collections: tuple[str, ...]) -> bool | None:
    """Whether the module documents a `notify`. None if it is not installed, or its options cannot be read."""
    try:
        found = module_loader.find_plugin_with_context(action, collection_list=list(collections) or None)
        owner = found.plugin_resolved_collection
        docs = get_docstring(found.plugin_resolved_path, fragment_loader, collection_name=owner, plugin_type="module")
        options = docs[0]["options"]
    except UntrustedError:
        # The option may be in a documentation fragment that was not run.
        return True
    except Exception:
        return None
    if not isinstance(options, Mapping) or not options:
        return None
    if any("notify" in (name, *as_list(each.get("aliases"))) for name, each in options.items()):
        return True
    # Outside ansible.builtin, a module may take an option that it does not document, so search its source too.
    with open(text(found.plugin_resolved_path), encoding="utf-8", errors="replace") as source:
        is_ours = owner == "ansible.builtin"
        return False if is_ours or not re.search(r"""['"]notify['"]|\bnotify\s*=""", source.read()) else None
