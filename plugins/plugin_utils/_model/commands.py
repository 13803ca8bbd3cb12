"""Recognises service operations and config tests in plain command lines."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from posixpath import basename
from typing import NamedTuple

from .templates import is_template, squeeze

_VERBS = {
    **dict.fromkeys(("start", "stop", "restart", "reload"), ""),
    **dict.fromkeys(("try-restart", "condrestart", "force-reload", "try-reload-or-restart", "graceful"), "reload"),
    "reload-or-restart": "restart",
}
_SYSTEMCTL_VALUE_FLAGS = frozenset(("-t", "--type", "-s", "--signal", "-p", "--property", "--job-mode"))
_ELSEWHERE_FLAGS = ("-H", "--host", "-M", "--machine", "--root")
_TEST_FLAGS = {
    **dict.fromkeys(("nginx", "openresty", "sshd", "httpd", "apache2", "apachectl", "apache2ctl"), ("-t", "-T")),
    **dict.fromkeys(("dhcpd", "monit", "keepalived", "lighttpd", "tengine"), ("-t", "-tt")),
    **dict.fromkeys(("haproxy", "visudo", "nft"), ("-c",)),
    **dict.fromkeys(("postfix", "promtool"), ("check",)),
    "rsyslogd": ("-N1", "-N"),
    "varnishd": ("-C",),
    "squid": ("parse",),
    "fail2ban-client": ("-t",),
}
_TEST_WORD = re.compile(r"-{0,2}(config-?test|test-?config|check-?conf(ig)?|config-?check|validate|syntax-only|test)")
_TEST_PROGRAM = re.compile(r"[\w.]+-checkconf(ig)?|testparm")
_FAMILIES = (
    {"apache", "apache2", "httpd", "apachectl", "apache2ctl"},
    {"ssh", "sshd", "openssh"},
    {"named", "bind", "bind9"},
    {"nft", "nftables"},
    {"promtool", "prometheus"},
    {"amtool", "alertmanager"},
    {"testparm", "smb", "smbd", "samba"},
    {"dhcpd", "isc"},
)


class Operation(NamedTuple):
    """`verb` is start, stop, restart, reload, daemon-reload, test or unknown. A test's `subject` is its program."""

    verb: str
    subject: str = ""
    user_scope: bool = False


def operations_in(command: str) -> Iterator[Operation]:
    text = squeeze(command).replace("\\\n", " ")
    # Behind a branch, nothing is certain to run.
    branches = re.search(r"\|\|(?!\s*(true|:)\s*($|[;\n]))|(^|[\s;])(if|case|for|while)\s", text)
    for part in re.split(r"&&|\|\||[;\n]", text):
        try:
            words = shlex.split(part, comments=True)
        except ValueError:
            words = part.split()
        while words and (basename(words[0]) in ("sudo", "env", "exec") or re.match(r"\w+=", words[0])):
            del words[0]
        found = list(_recognise(basename(words[0]), words[1:])) if words else []
        if (branches and found) or (not found and re.search(r"start\b|reload\b", part)):
            yield Operation("unknown")
        else:
            yield from found


def _recognise(program: str, words: list[str]) -> Iterator[Operation]:
    words = [word for word in words if not re.match(r"\d?[<>]|&>|/dev/null", word)]
    if program == "systemctl":
        yield from _systemctl(words)
    elif program in ("service", "rc-service", "invoke-rc.d") and len(words) > 1:
        yield from _act(words[1], words[0])
    elif program == "nginx" and words[-2:] == ["-s", "reload"] or program in ("apachectl", "apache2ctl") and words[-1:] in (["graceful"], ["restart"]):
        yield Operation("reload", program)
    elif _is_test(program, words):
        yield Operation("test", program)


def _systemctl(words: list[str]) -> Iterator[Operation]:
    if any(word.startswith(_ELSEWHERE_FLAGS) for word in words):
        return
    user_scope = "--user" in words
    plain = [
        word
        for previous, word in zip(["", *words], words, strict=False)
        if not word.startswith("-") and previous not in _SYSTEMCTL_VALUE_FLAGS
    ]
    verb, *units = plain or [""]
    if verb in ("daemon-reload", "daemon-reexec"):
        yield Operation("daemon-reload", user_scope=user_scope)
    if "--now" in words:
        verb = {"enable": "start", "disable": "stop", "mask": "stop"}.get(verb, verb)
    for unit in units:
        yield from _act(verb, unit, user_scope)


def _act(verb: str, unit: str, user_scope: bool = False) -> Iterator[Operation]:
    if verb in _VERBS:
        yield Operation(_VERBS[verb] or verb, unit, user_scope)
    elif _TEST_WORD.fullmatch(verb):
        yield Operation("test", unit)
    elif is_template(verb):
        yield Operation("unknown")


def _is_test(program: str, words: list[str]) -> bool:
    flags = ("-t",) if program.startswith("php") and "fpm" in program else _TEST_FLAGS.get(program, ())
    if any(word in flags for word in words) or _TEST_PROGRAM.fullmatch(program):
        return True
    return program not in ("echo", "printf", "make", "touch") and any(_TEST_WORD.fullmatch(word) for word in words[:3])


def tests_service(program: str, unit: str) -> bool:
    """Whether a config test run by this program is about this unit."""
    ours, theirs = (set(re.findall(r"[a-z][a-z0-9]+", text.lower())) for text in (program, unit))
    if any(ours & family and theirs & family for family in _FAMILIES):
        return True
    stems = [{re.sub(r"(ctl|d|\d+)$", "", word) for word in words} - {"service", "name"} for words in (ours, theirs)]
    return bool(stems[0] & stems[1])
