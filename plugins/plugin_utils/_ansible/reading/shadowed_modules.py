"""Finds out whether a task's module is the one that its name suggests."""

from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.loader import action_loader, module_loader

from ..._steps.modules import is_described, module_of
from ..compat import as_list, text


def is_namesake(task: Any) -> bool:
    """Whether a known module's name leads to other code: the project's own, or that of another collection.

    `resolved_action` would not do: it names only the action plugin, and from 2.19 reading it can print a warning.
    """
    action = text(task.action)
    if not module_of(action).is_known:
        return False
    collections = as_list(task.collections) or None
    try:
        found = [
            loader.find_plugin_with_context(action, ignore_deprecated=True, collection_list=collections)
            for loader in (module_loader, action_loader)
        ]
    except AnsibleError:
        return True
    return any(each.resolved and not is_described(each.plugin_resolved_collection or "") for each in found)
