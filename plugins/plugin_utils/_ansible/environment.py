"""Core's configuration and command line."""

import configparser
import json
import os
from contextlib import suppress
from functools import lru_cache
from typing import Any

import yaml
from ansible import context
from ansible.parsing.dataloader import DataLoader
from ansible.utils.collection_loader import AnsibleCollectionConfig
from ansible.utils.vars import load_extra_vars

from ...doc_fragments.options import ModuleDocFragment
from .._features.deliver.tasks import TAG, Request
from .._model.declarations import read_boolean
from .._model.errors import BelfryError
from .._model.options import Options, read_options, read_words, unknown_key
from .._model.scope import Scope
from .._model.templates import holds_template
from .compat import C, as_list, text
from .terminal import Terminal

_CONFIG_NAME = "belfry.handlers.options"


@lru_cache(maxsize=1)
def _definitions() -> dict[str, Any]:
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    definitions = {}
    for fragment in (ModuleDocFragment.DOCUMENTATION, ModuleDocFragment.TRACE, ModuleDocFragment.LEDGER):
        for name, definition in yaml.load(fragment, loader)["options"].items():
            # We check the values ourselves: core would drop the whole plugin over one bad value.
            definitions[name] = {"type": "string", "env": definition["env"], "ini": definition["ini"]}
    return definitions


@lru_cache(maxsize=1)
def configured_options() -> Options:
    """The options from ansible.cfg and the environment, read by core from our documentation."""
    definitions = _definitions()
    C.config.initialize_plugin_configuration_definitions("callback", _CONFIG_NAME, definitions)
    given = {}
    for name in definitions:
        value, origin = C.config.get_config_value_and_origin(name, plugin_type="callback", plugin_name=_CONFIG_NAME)
        if value is not None and text(value).strip():
            given[name] = (text(value), text(origin).removeprefix("env: "))
    return read_options(given, os.path.join(os.path.expanduser(C.ANSIBLE_HOME), "belfry"))


@lru_cache(maxsize=1)
def warn_of_unknown_keys() -> None:
    """Once for a process and its workers. Core passes over a key that no plugin asks for."""
    # With no default section, keys that every section inherits are not taken for ours.
    parser = configparser.RawConfigParser(default_section="", strict=False, inline_comment_prefixes=(";",))
    with suppress(configparser.Error, UnicodeError):
        parser.read(C.CONFIG_FILE or (), encoding="utf-8")
    known = [entry["key"] for definition in _definitions().values() for entry in definition["ini"]]
    for key in parser.options("belfry") if parser.has_section("belfry") else ():
        if key not in known:
            Terminal().warn(unknown_key(key, known, text(C.CONFIG_FILE)))


def argument(name: str) -> Any:
    return context.CLIARGS.get(name)


def inventory_sources() -> list[str]:
    """The inventory as given, with each path made absolute. A link stays, since it may have variables of its own."""
    sources = argument("inventory") or ()
    sources = [sources] if isinstance(sources, str) else sources
    return [os.path.abspath(source) if os.path.exists(source) else text(source) for source in sources]


def scope(options: Options) -> Scope:
    """What keeps one inventory's hosts apart from another's."""
    given = load_extra_vars(DataLoader()).get("belfry_scope")
    if holds_template(given) or isinstance(given, (dict, list)):
        raise BelfryError("the extra variable `belfry_scope` takes a plain name, not a template, a list or a mapping")
    awx = os.environ.get("INVENTORY_ID")
    if name := ("" if given is None else text(given).strip()) or options.scope or (awx and f"AWX inventory {awx}"):
        return Scope(name, is_named=True)
    paths = {source for source in inventory_sources() if os.path.exists(source)}
    name = ", ".join(sorted(paths)) or os.getcwd()
    former = "" if any(map(os.path.islink, paths)) else ", ".join(sorted({os.path.realpath(path) for path in paths}))
    return Scope(name, former="" if former == name else former)


def scope_arguments() -> list[str]:
    """The arguments that bring another command into this run's scope."""
    given = load_extra_vars(DataLoader()).get("belfry_scope")
    named = [] if given is None else ["-e", json.dumps({"belfry_scope": text(given)})]
    return [*(word for source in inventory_sources() for word in ("-i", source)), *named]


@lru_cache(maxsize=1)
def delivery_request() -> Request | None:
    """None unless this run is a delivery."""
    tags, skipped = set(argument("tags") or ()), set(argument("skip_tags") or ())
    if TAG not in tags:
        return None
    given = load_extra_vars(DataLoader())

    def listed(name: str) -> tuple[str, ...]:
        return tuple(text(each).strip() for each in as_list(given.get(f"belfry_deliver_{name}") or None))

    tags = (tags - {TAG} | {*read_words(listed("tags"))}) or {"all"}
    skipped = skipped - {"always"} | {*read_words(listed("skip_tags"))}
    try:
        is_confirmed = read_boolean(given.get("belfry_deliver_yes", False))
    except ValueError as expected:
        raise BelfryError(f"the extra variable `belfry_deliver_yes` takes {expected}") from None
    return Request(listed("only"), read_words(listed("force")), frozenset(tags), frozenset(skipped), is_confirmed)


def is_awx_job() -> bool:
    return bool(os.environ.get("JOB_ID") or os.environ.get("INVENTORY_ID"))


def collection_paths() -> list[str]:
    return [text(path) for path in AnsibleCollectionConfig.collection_paths]
