"""Core's configuration and command line."""

import os
from functools import lru_cache
from typing import Any

import yaml
from ansible import context
from ansible.utils.collection_loader import AnsibleCollectionConfig

from ...doc_fragments.options import ModuleDocFragment
from .._model.options import Options, read_options
from .compat import C, text

_CONFIG_NAME = "belfry.handlers.options"


@lru_cache(maxsize=1)
def configured_options() -> Options:
    """The options from ansible.cfg and the environment, read by core from our documentation."""
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    definitions = {}
    for fragment in (ModuleDocFragment.DOCUMENTATION, ModuleDocFragment.TRACE, ModuleDocFragment.LEDGER):
        for name, definition in yaml.load(fragment, loader)["options"].items():
            # We check the values ourselves: core would drop the whole plugin over one bad value.
            definitions[name] = {"type": "string", "env": definition["env"], "ini": definition["ini"]}
    C.config.initialize_plugin_configuration_definitions("callback", _CONFIG_NAME, definitions)
    given = {}
    for name in definitions:
        value, origin = C.config.get_config_value_and_origin(name, plugin_type="callback", plugin_name=_CONFIG_NAME)
        if value not in (None, ""):
            given[name] = (text(value), text(origin).removeprefix("env: "))
    return read_options(given, os.path.join(os.path.expanduser(C.ANSIBLE_HOME), "belfry"))


def argument(name: str) -> Any:
    return context.CLIARGS.get(name)


def inventory_sources() -> list[str]:
    """The inventory as given, with each path made absolute."""
    sources = argument("inventory") or ()
    sources = [sources] if isinstance(sources, str) else sources
    return [os.path.realpath(source) if os.path.exists(source) else text(source) for source in sources]


def scope(options: Options) -> str:
    """What keeps one inventory's hosts apart from another's."""
    paths = sorted({source for source in inventory_sources() if os.path.exists(source)})
    return options.scope or ", ".join(paths) or os.getcwd()


def collection_paths() -> list[str]:
    return [text(path) for path in AnsibleCollectionConfig.collection_paths]
