"""Finds out whether a task's module is the one that its name suggests."""

from functools import cache
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.loader import action_loader, module_loader
from ansible.utils.collection_loader import AnsibleCollectionConfig

from ..._steps.modules import is_described, module_of
from ..compat import as_list, text


def is_namesake(task: Any) -> bool:
    """Whether a known module's name leads to other code: the project's own, or that of another collection.

    `resolved_action` would not do: it names only the action plugin, and from 2.19 reading it can print a warning.
    """
    action = text(task.action)
    if not module_of(action).is_known:
        return False
    # A role that is loaded later can add a folder of modules, and `check` goes from one playbook's folder to the next.
    config: Any = AnsibleCollectionConfig
    searched = (len(module_loader._extra_dirs), len(action_loader._extra_dirs), *config.playbook_paths)
    return _leads_elsewhere(action, tuple(map(text, as_list(task.collections))), searched)


@cache
def _leads_elsewhere(action: str, collections: tuple[str, ...], _searched: object) -> bool:
    """Core searches the disk anew for each collection that lacks the name, which takes milliseconds."""
    try:
        found = [
            loader.find_plugin_with_context(action, ignore_deprecated=True, collection_list=list(collections) or None)
            for loader in (module_loader, action_loader)
        ]
    except AnsibleError:
        return True
    return any(each.resolved and not is_described(each.plugin_resolved_collection or "") for each in found)
