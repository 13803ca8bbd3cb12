"""The names of core that we rely on and that it does not promise to keep, and the check that they are still there."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

from ansible.executor.play_iterator import HostState
from ansible.parsing.dataloader import DataLoader
from ansible.playbook import Playbook
from ansible.playbook.block import Block
from ansible.playbook.handler import Handler
from ansible.playbook.role import Role
from ansible.playbook.role.definition import RoleDefinition
from ansible.playbook.role_include import IncludeRole
from ansible.plugins.loader import module_loader
from ansible.utils.collection_loader import _collection_finder

from .compat import CORE_VERSION, C

# By the class or module that has them. A test fails if this package uses a private name that is not here.
TO_FOLLOW = {
    "constants": "_ACTION_META",
    "_collection_finder": "_get_collection_name_from_path _get_collection_playbook_path",
    "Playbook": "_file_name",
    "DataLoader": "_FILE_CACHE",
    "PluginLoader": "_extra_dirs",
    "VariableManager": "_inventory _loader _vars_cache _nonpersistent_fact_cache",
    "InventoryManager": "_inventory _sources",
    "Play": "_ds _uuid _loader _variable_manager _included_path _removed_hosts handlers",
    "Block": "_uuid _parent _dep_chain _play _use_handlers _when _rescue _always",
    "Handler": "_uuid _parent _role _when _notify _check_mode _ignore_errors _no_log _loop _loop_with _delegate_to"
    " _register cached_name notified_hosts notify_host remove_host is_host_notified",
    "IncludeRole": "_role_name _from_files",
    "Role": "_default_vars _handler_blocks _task_blocks _metadata _role_params _role_path _role_vars",
}
TO_DELIVER = {"PlaybookExecutor": "_get_serialized_batches", "Task": "evaluate_tags", "StrategyBase": "_execute_meta"}
TO_SURVEY = {
    "TaskQueueManager": "send_callback",
    "Task": "evaluate_tags squash",
    "StrategyBase": "_execute_meta _queue_task get_hosts_left search_handlers_by_notification",
}
TO_STEER = {
    "StrategyBase": "_execute_meta _queue_task search_handlers_by_notification _get_cached_role add_tqm_variables"
    " get_hosts_left",
    "StrategyModule": "_blocked_hosts _pending_results _queued_task_cache _results _tqm",
    "linear": "_get_next_task_lockstep",
    "TaskQueueManager": "_callback_plugins _failed_hosts _unreachable_hosts _terminated send_callback has_dead_workers",
    "PlayIterator": "_play add_tasks add_notification get_next_task_for_host get_state_for_host set_state_for_host"
    " cur_task end_play",
    "HostState": "_blocks handlers cur_handlers_task update_handlers handler_notifications",
}
TO_CHECK = {
    "constants": "_ACTION_IMPORT_PLAYBOOK",
    "DataLoader": "_get_file_contents",
    "Block": "_resolve_action _resolve_group",
    "Role": "_load_role_data _load_role_yaml",
    "RoleDefinition": "_load_role_name _load_role_path _role_collection",
}
# `belfry check` cannot start without these, unless it is given `--trust`.
TO_DISTRUST = {
    "ConfigManager": "_parse_config_file _parsers",
    "_collection_finder": "_AnsibleCollectionPkgLoaderBase _collection_meta",
}
TO_ASK = {
    "TaskExecutor": "_get_action_handler_with_module_context _host",
    "WorkerProcess": "_final_q _host _task _task_vars",
    "ActionBase": "_execute_module _connection _task _templar",
    "ConnectionBase": "_play_context _shell",
}
TO_COMMAND = {"CLI": "_play_prereqs"}


def lacking_to_follow(play: Any) -> str | None:
    given = {
        "constants": C,
        "_collection_finder": _collection_finder,
        "PluginLoader": module_loader,
        "Play": play,
        "Playbook": Playbook(play.get_loader()),
    }
    given |= {"DataLoader": play.get_loader(), "VariableManager": play.get_variable_manager()}
    given["InventoryManager"] = getattr(given["VariableManager"], "_inventory", None)
    block, handler = Block(), Handler()
    # A keyword has its private name only once it is set.
    of_a_handler = "when notify check_mode ignore_errors no_log loop loop_with delegate_to register"
    for owner, keywords in ((block, "when rescue always"), (handler, of_a_handler)):
        for keyword in keywords.split():
            setattr(owner, keyword, [])
    return _lacking(
        TO_FOLLOW, given | {"Block": block, "Handler": handler, "IncludeRole": IncludeRole(), "Role": Role()}
    )


def lacking_to_steer(strategy: Any, iterator: Any, lockstep: bool) -> str | None:
    owners = {"StrategyBase": strategy, "StrategyModule": strategy, "PlayIterator": iterator}
    owners |= {"HostState": HostState([]), **({"linear": strategy} if lockstep else {})}
    return _lacking(TO_STEER, owners | {"TaskQueueManager": getattr(strategy, "_tqm", None)})


def lacking_to_check() -> str | None:
    owners = {"constants": C, "Block": Block(), "Role": Role(), "RoleDefinition": RoleDefinition()}
    return _lacking(TO_CHECK, owners | {"DataLoader": DataLoader})


def lacking_to_ask(*classes: Any) -> str | None:
    """No instance is at hand, so a name counts as there if the class has it or its `__init__` mentions it."""
    names = {each.__name__: (*dir(each), *each.__init__.__code__.co_names) for each in classes}
    return _lacking(TO_ASK, {kind: SimpleNamespace(**dict.fromkeys(found)) for kind, found in names.items()})


def lacking_to_command(cli: Any) -> str | None:
    return _lacking(TO_COMMAND, {"CLI": cli})


def lacking_to_deliver(executor: Any, task: Any, strategy: Any) -> str | None:
    return _lacking(TO_DELIVER, {"PlaybookExecutor": executor, "Task": task, "StrategyBase": strategy})


def lacking_to_survey(manager: Any, task: Any, strategy: Any) -> str | None:
    return _lacking(TO_SURVEY, {"TaskQueueManager": manager, "Task": task, "StrategyBase": strategy})


def _lacking(table: Mapping[str, str], owners: Mapping[str, object]) -> str | None:
    names = [
        f"{kind}.{name}" for kind, owner in owners.items() for name in table[kind].split() if not hasattr(owner, name)
    ]
    if names:
        return f"ansible-core {CORE_VERSION} lacks {', '.join(names)}; belfry.handlers supports 2.16 to 2.22"
    return None
