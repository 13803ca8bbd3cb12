"""Guesses whether a handler reboots its host. A yes only keeps a debt, so the guess is generous."""

import re
from collections import ChainMap
from collections.abc import Iterator, Mapping
from posixpath import basename
from typing import Any

from .._model.records import Handler
from .._model.templates import strings_in
from .._templates.evaluator import filled
from .._templates.scanner import variables_in
from .effects import UnrenderedVariables, unit_on_host
from .modules import module_of

_MODULE = re.compile(r"reboot|shutdown|(^|_)(restart|power|powerstate)$")
# The modules of clouds and hypervisors reboot a machine with `state: restarted` or the like.
_OF_A_MACHINE = re.compile(
    r"(^|_)(instance|vm|kvm|virt|virtualmachine|guest|server|droplet|linode|proxmox|lx[cd])(_|$)"
)
_WORD = re.compile(
    r".*reboot(?![-_.]?(required|needed)).*|(halt|shutdown|kexec|(restart|stop)-computer)(\.exe|\.target)?"
    r"|power-?(off|cycle|\w*restart)|sysrq-trigger",
    re.IGNORECASE,
)
_PHRASE = re.compile(
    r"\b((tel)?init\s+[06]|(restart|reset) system|power (cycle|reset|off)|(virsh|qm) reset|hardreset|vm restart)\b",
    re.IGNORECASE,
)
# On a network device, `reload` as a command of its own reboots it.
_DEVICE_RELOAD = re.compile(r"^\s*((do|admin)\s+)?reload(\s|$)", re.IGNORECASE | re.MULTILINE)
_TARGET = re.compile(r"(systemd-)?((soft-)?reboot|poweroff|halt|kexec|shutdown|ctrl-alt-del|runlevel[06])(\.target)?")
# These variables are not followed: a folder or host that is named `reboot` says nothing about what a step does.
_PLACES = ("playbook_dir", "role_path", "inventory_dir", "inventory_hostname", "ansible_facts", "groups")


def looks_like_reboot(handler: Handler, variables: Mapping[str, Any]) -> bool:
    """`variables` are the host's, unrendered. They are followed as text, so no lookup runs."""
    values = UnrenderedVariables(variables, _PLACES)
    units = (unit_on_host(act.unit, variables) for part in handler.parts for act in part.effects.acts)
    if any(_TARGET.fullmatch(unit.name) for unit in units):
        return True
    opaque = [
        part
        for part in handler.parts
        if (part.opaque or "opaque" in part.effects.kinds) and module_of(part.action).family != "message"
    ]
    return any(_is_named_reboot(handler) or _is_named_reboot(part) or _may_reboot(part, values) for part in opaque)


def _is_named_reboot(step: Handler) -> bool:
    words = step.title.lower().split()
    return words[:1] == ["reboot"] and not {"required", "needed", "flag"} & {*words}


def _may_reboot(step: Handler, values: Mapping[str, Any]) -> bool:
    if any(_MODULE.search(name.rpartition(".")[2]) for name, _ in _followed(step.action, values, set())):
        return True
    arguments = step.effects.arguments
    scope: Mapping[str, Any] = ChainMap(arguments.variables, values)  # type: ignore[arg-type]
    texts = (found for text in arguments.texts for found in _followed(text, scope, set()))
    if _OF_A_MACHINE.search(step.action.rpartition(".")[2]):
        return any(text in ("restart", "restarted", "reset") or _names_reboot(text) for text, _is_start in texts)
    takes_commands = module_of(step.action).family in ("", "command")
    return any(
        _names_reboot(text) or (takes_commands and is_start and _DEVICE_RELOAD.search(text)) for text, is_start in texts
    )


def _followed(
    text: str, values: Mapping[str, Any], seen: set[str], is_start: bool = True
) -> Iterator[tuple[str, bool]]:
    """Yields the text and the values of all variables behind it, each with whether it may be the argument's start."""
    for each in strings_in(filled(text, values)):
        yield each, is_start
        for name in variables_in(each) - seen:
            seen.add(name)
            for value in strings_in(values.get(name)):
                yield from _followed(value, values, seen, is_start and each.lstrip().startswith("{"))


def _names_reboot(text: str) -> bool:
    # `no shutdown` brings a device's interface up.
    words = re.findall(r"[^\s;&|'\"(){},=]+", text.replace("no shutdown", ""))
    return any(_WORD.fullmatch(basename(word.replace("\\", "/"))) for word in words) or bool(_PHRASE.search(text))
