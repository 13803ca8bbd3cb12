"""Every name of ansible-core that we replace, with the feature that needs it and the reason.

`wrap` refuses a name that the table does not list, so the table and the manual's list stay complete.
"""

from collections.abc import Callable
from typing import Any, NamedTuple


class Patch(NamedTuple):
    # The class or module of core that has the name.
    owner: str
    name: str
    feature: str
    reason: str
    # Installed only in the forked process that reads ahead, which never runs a task.
    only_in_child: bool = False


def _in_child(feature: str, *rows: tuple[str, str, str]) -> list[Patch]:
    """Each row has an owner, one or more of its names, and the reason."""
    return [Patch(owner, name, feature, why, True) for owner, names, why in rows for name in names.split()]


def _in_run(feature: str, *rows: tuple[str, str, str]) -> list[Patch]:
    return [Patch(owner, name, feature, why) for owner, name, why in rows]


PATCHES = (
    *_in_run(
        "strategies",
        ("StrategyModule", "run", "Checks the play before it starts, and stops the run after a refusal."),
        ("StrategyModule", "_execute_meta", "Learns that a host has begun a flush."),
        ("StrategyModule", "_get_next_task_lockstep", "Keeps hosts in step through handlers in our order."),
        ("StrategyModule", "search_handlers_by_notification", "Answers from an index, and catches an unknown name."),
        ("StrategyModule", "_results", "Sees each result before core does, and keeps those of dry runs from it."),
        ("PlayIterator", "get_next_task_for_host", "Chooses a host's next handler, or gives the host no task."),
        ("PlayIterator", "add_tasks", "Checks the tasks that an include has loaded."),
    ),
    Patch("StrategyModule", "_queue_task", "rolling", "Gives a handler the variable `belfry_batch`."),
    Patch("TaskQueueManager", "send_callback", "timing", "Keeps the dry run of a `before` task from the callbacks."),
    *_in_run(
        "payloads and other hosts",
        ("Task", "post_validate", "Renders a declaration in the worker, with its loop item."),
        ("VariableManager", "get_vars", "Hands over `belfry_payloads`, and learns which host has ended a section."),
    ),
    *_in_run(
        "delivery",
        ("Task", "evaluate_tags", "Turns the tasks that are dropped into no-ops."),
        ("PlaybookExecutor", "_get_serialized_batches", "Leaves out the hosts that are owed nothing."),
        ("StrategyBase", "_execute_meta", "Learns which host a `meta` task is for."),
    ),
    *_in_run(
        "stale",
        ("StrategyBase", "_queue_task", "Starts only the tasks that are known to change nothing."),
        ("StrategyBase", "_execute_meta", "Learns of a flush, and keeps an ended host until it has been asked."),
        ("StrategyBase", "get_hosts_left", "Learns of the strategy, which renders the names of handlers."),
        ("Task", "evaluate_tags", "Leaves out the tasks that bear on no handler."),
        ("PluginLoader", "get", "Refuses to load a lookup that may have an effect."),
        ("TaskQueueManager", "send_callback", "Follows the run, and keeps it from the callbacks."),
    ),
    *_in_run(
        "asking the hosts",
        ("TaskExecutor", "_get_action_handler_with_module_context", "Asks the host from a step's own worker."),
        ("WorkerProcess", "start", "Learns how to start a worker, for a probe that belongs to no task."),
        (
            "AggregateStats",
            "increment",
            "Finds the PLAY RECAP's counts, so that a restart that is left out is no change.",
        ),
    ),
    Patch("DataLoader", "cleanup_all_tmp_files", "exit code", "Ends a run with a failure that core does not know of."),
    *_in_child(
        "reading ahead",
        ("PluginLoader", "get", "Refuses to load a lookup, so that none is run."),
        ("ansible._internal._templating._jinja_plugins", "_invoke_lookup", "Treats a lookup as undefined, from 2.19."),
        ("Display", "display", "Keeps the child's messages out of the terminal and the log."),
        ("DataLoader", "load_from_file", "Parses each file once, and does not copy its values."),
        ("VariableManager", "get_vars", "Gathers variables only when a template needs them."),
        ("ansible.utils.vars", "merge_hash", "Does not merge a role's defaults with themselves."),
        ("Task", "load", "Loads a task once, however often its file is included."),
        ("Handler", "load", "Loads a handler once, however often its role is used."),
        ("Role", "compile get_handler_blocks", "Marks the time in which blocks need not be copied."),
        ("Block", "copy", "Does not copy the blocks of a role that is being compiled."),
    ),
    *_in_child(
        "check",
        ("DataLoader", "load_from_file", "Reports a file that is broken, encrypted or too large."),
        ("DataLoader", "_get_file_contents", "Reads a fixed file from memory, to check it before it is written."),
        ("Play", "load", "Loads one play at a time, and a shared play only once."),
        ("Play", "get_vars_files", "Leaves out a file of variables that cannot be read."),
        ("PlaybookInclude", "load", "Goes on past a playbook that cannot be imported."),
        ("Block", "load", "Goes on past a block that cannot be loaded."),
        ("ansible.playbook.block", "load_list_of_tasks", "Goes on past a task that cannot be loaded."),
        ("ansible.playbook.role", "load_list_of_blocks", "Loads a role's handlers once."),
        ("RoleDefinition", "_load_role_name _load_role_path", "Finds a role in the repository, or goes on without it."),
        ("Role", "_load_role_data _load_role_yaml", "Goes on past a part of a role that cannot be loaded."),
        ("ModuleArgsParser", "parse", "Accepts a module that is not installed."),
        ("FieldAttributeBase", "_resolve_action _resolve_group", "Accepts `module_defaults` for such a module."),
        ("ansible.playbook.task", "lookup_loader", "Accepts `with_` and a lookup that is not installed."),
        ("ansible.vars.manager", "get_vars_from_path", "Does not run the repository's vars plugins."),
    ),
    Patch("CLI", "setup_vault_secrets", "check", "Goes on without a configured vault password that is missing."),
    *_in_run(
        "check",
        ("ConfigManager", "_parse_config_file", "Keeps only the harmless settings of the checked tree's ansible.cfg."),
        ("_AnsibleCollectionPkgLoaderBase", "get_code", "Skips the `__init__.py` of a collection in the checked tree."),
        ("PluginLoader", "add_directory", "Leaves out a folder of plugins that is a link out of the checked tree."),
        ("Jinja2Loader", "get", "Learns that a template needs a filter or test of the checked tree."),
        ("posixpath", "expandvars", "Keeps the environment from a template of the checked tree."),
    ),
)
_LISTED = {(patch.owner, patch.name, patch.feature) for patch in PATCHES}


def wrap(owner: Any, name: str, wrapper: Callable[..., Any], feature: str) -> None:
    """Send every later call to `wrapper`, with the original before its arguments.

    `owner` is a class, a module or an instance. The table lists an instance by its class.
    """
    original = getattr(owner, name)
    replace(owner, name, lambda *args, **kwargs: wrapper(original, *args, **kwargs), feature)


def replace(owner: Any, name: str, value: object, feature: str) -> None:
    label = getattr(owner, "__name__", type(owner).__name__)
    if (label, name, feature) not in _LISTED:
        raise LookupError(f"{label}.{name} is not listed for {feature} in patches.py")
    setattr(owner, name, value)
