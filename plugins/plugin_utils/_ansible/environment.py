"""Core's configuration and command line."""

import configparser
import os
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any

import yaml
from ansible import context
from ansible.parsing.dataloader import DataLoader
from ansible.utils.collection_loader import AnsibleCollectionConfig
from ansible.utils.vars import load_extra_vars

from ...doc_fragments.options import ModuleDocFragment
from .._model.declarations import read_boolean
from .._model.delivery import TAG, DeliveryRequest
from .._model.errors import BelfryError
from .._model.options import Options, read_options, read_words, unknown_key
from .._model.scope import VARIABLE, Scope, awx_scope
from .compat import C, as_list, plain, text
from .inventory_scope import scope_in, scope_name
from .terminal import Terminal

# The tag that makes a run do the work of `belfry stale`.
STALE_TAG = "belfry_stale"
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
    """Warns once of misspelt keys under `[belfry]`, which core would silently ignore."""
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


def has_empty_limit() -> bool:
    """As from `-l "$HOSTS"` with the variable unset. Core would take it for no limit."""
    return argument("subset") is not None and not text(argument("subset")).strip()


def inventory_sources() -> list[str]:
    """The inventory as given, with each path made absolute. A link stays, since it may have variables of its own."""
    sources = argument("inventory") or ()
    sources = [sources] if isinstance(sources, str) else sources
    return [os.path.abspath(source) if os.path.exists(source) else text(source) for source in sources]


def scope(options: Options, load_inventory: Callable[[], Any]) -> Scope:
    """The name that keeps this inventory's debts apart from those of another with the same host names."""
    given = load_extra_vars(DataLoader())
    if name := scope_name(given.get(VARIABLE), "as an extra variable"):
        return Scope(name, is_named=True)
    fallback = Scope(options.scope, is_named=True) if options.scope else _default_scope(given)
    inventory = load_inventory()
    if not (name := inventory and scope_in(inventory)) or name == fallback.name:
        return fallback._replace(is_named=True) if name else fallback
    # Release 0.2 ignored the variable. What it stored is this inventory's, unless a configured name served several.
    former = "" if options.scope else fallback.former if fallback.is_named and fallback.former else fallback.name
    return Scope(name, is_named=True, former=former)


def _default_scope(extra_vars: dict[str, Any]) -> Scope:
    if awx_id := os.environ.get("INVENTORY_ID"):
        awx_name = extra_vars.get("awx_inventory_name") or extra_vars.get("tower_inventory_name") or ""
        return awx_scope(awx_id, os.environ.get("AWX_HOST", ""), text(awx_name))
    paths = {source for source in inventory_sources() if os.path.exists(source)}
    name = ", ".join(sorted(paths)) or os.getcwd()
    # Release 0.1 followed links. An inventory that is itself a link may not share its target's debts.
    former = "" if any(map(os.path.islink, paths)) else ", ".join(sorted({os.path.realpath(path) for path in paths}))
    return Scope(name, former="" if former == name else former, former_is_in_use=True)


@lru_cache(maxsize=1)
def delivery_request() -> DeliveryRequest | None:
    """None unless this run is a delivery."""
    tags, skipped = set(argument("tags") or ()), set(argument("skip_tags") or ())
    if TAG not in tags:
        return None
    given = load_extra_vars(DataLoader())

    def listed(name: str) -> tuple[str, ...]:
        return tuple(
            filter(None, (text(each).strip() for each in as_list(given.get(f"belfry_deliver_{name}") or None)))
        )

    def switch(name: str) -> bool:
        try:
            return read_boolean(False if (value := given.get(f"belfry_deliver_{name}", "")) == "" else value)
        except ValueError as expected:
            raise BelfryError(f"the extra variable `belfry_deliver_{name}` takes {expected}") from None

    tags = (tags - {TAG} | {*read_words(listed("tags"))}) or {"all"}
    skipped = skipped - {"always"} | {*read_words(listed("skip_tags"))}
    force, run, serial = read_words(listed("force")), listed("run"), text(given.get("belfry_deliver_serial", ""))
    chosen = listed("only"), force, frozenset(tags), frozenset(skipped)
    return DeliveryRequest(*chosen, switch("yes"), run, switch("held"), serial.strip())


def extra_variable(name: str) -> Any:
    return plain(load_extra_vars(DataLoader()).get(name))


def is_asked_for_stale() -> bool:
    return STALE_TAG in (argument("tags") or ())


def is_awx_job() -> bool:
    return bool(os.environ.get("JOB_ID") or os.environ.get("INVENTORY_ID"))


def is_in_a_job_container() -> bool:
    """AWX, ansible-navigator and ansible-runner remove the container when the job ends."""
    env = os.environ
    is_container = "container" in env or "KUBERNETES_SERVICE_HOST" in env
    is_container = is_container or any(map(os.path.exists, ("/run/.containerenv", "/.dockerenv")))
    is_job = is_awx_job() or "LAUNCHED_BY_RUNNER" in env or "AWX_ISOLATED_DATA_DIR" in env
    return bool(env.get("INVENTORY_ID")) or (is_job and is_container)


def may_be_awx_slice() -> bool:
    """AWX runs the slices of a job as a workflow, and tells a slice nothing else that sets it apart."""
    given = load_extra_vars(DataLoader())
    return "awx_workflow_job_id" in given or "tower_workflow_job_id" in given


def collection_paths() -> list[str]:
    return [text(path) for path in AnsibleCollectionConfig.collection_paths]
