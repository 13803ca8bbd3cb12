"""Starts the guard, and lets core read only harmless settings from an ansible.cfg in the checked tree.

Core acts on some settings while it is imported, so this comes first.
"""

from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any

from ..patches import wrap
from .guard import guard
from .tree import CheckedTree

# By section. These say where content lies and how a play behaves. Modules and actions are found, but never loaded.
_HARMLESS = {
    "defaults": """
        home roles_path collections_path collections_paths collections_scan_sys_path library action_plugins
        strategy force_handlers error_on_missing_handler any_errors_fatal gathering no_log remote_user transport
        hash_behaviour private_role_vars jinja2_native error_on_undefined_vars playbook_vars_root
        duplicate_dict_key invalid_task_attribute_failed yaml_valid_extensions force_valid_group_chars
        allow_broken_conditionals allow_embedded_templates inject_facts_as_vars inventory_ignore_extensions
        vault_password_file vault_identity_list vault_identity vault_id_match ask_vault_pass
        stdout_callback callbacks_enabled nocolor force_color deprecation_warnings system_warnings
    """,
    "privilege_escalation": "become become_user become_method",
    "inventory": "ignore_extensions ignore_patterns host_pattern_mismatch unparsed_is_failed any_unparsed_is_failed",
    "tags": "run skip",
}
_READ_WHOLE = {"belfry", "colors"}


def distrust(paths: Sequence[str]) -> None:
    """From now on, this process runs no code of the projects around these paths and the working directory."""
    tree = CheckedTree()
    tree.add_projects_of(paths)
    guard.start(tree)
    with suppress(ModuleNotFoundError):
        # From 2.19, core must learn that it is the controller before anything else of it is imported.
        import_module("ansible._internal")
    wrap(import_module("ansible.config.manager").ConfigManager, "_parse_config_file", _keep_harmless, "check")


def _keep_harmless(parse: Any, manager: Any, *args: Any, **kwargs: Any) -> None:
    parse(manager, *args, **kwargs)
    for file, parser in manager._parsers.items():
        if guard.distrusts(file):
            # Every section would inherit the keys of `[DEFAULT]`.
            parser.defaults().clear()
            for section in set(parser.sections()) - _READ_WHOLE:
                for key in set(parser.options(section)) - set(_HARMLESS.get(section, "").split()):
                    parser.remove_option(section, key)
