"""Recognises service operations and config tests in plain command lines."""

import re
from collections.abc import Iterator
from functools import lru_cache
from posixpath import basename
from typing import NamedTuple

from .._model.templates import is_template, squeeze
from .config_tests import config_test_in

# Each verb's operation, and whether it starts a stopped service.
_VERBS = {
    "start": ("start", True),
    "stop": ("stop", False),
    **dict.fromkeys(("restart", "reload-or-restart"), ("restart", True)),
    **dict.fromkeys(("try-restart", "condrestart"), ("restart", False)),
    **dict.fromkeys(("reload", "force-reload", "try-reload-or-restart", "graceful"), ("reload", False)),
}
_TAG = r"\{\{.*?\}\}"
_WORD = rf"""(?:{_TAG}|"(?:{_TAG}|[^"])*"?|'(?:{_TAG}|[^'])*'?|\\.|[^\s;&|<>])+"""
_TOKEN = re.compile(rf"#[^\n]*|[\d&]?[<>]+&?[ \t]*(?:{_WORD})?|(?P<joint>&&|\|\||[;&|\n])|(?P<word>{_WORD})", re.DOTALL)
_KEYWORDS = frozenset(("if", "case", "for", "while", "until", "function", "{", "("))
_RUNNERS = frozenset(("sudo", "env", "exec", "nohup"))
_SYSTEMCTL_VALUE_FLAGS = frozenset(("-t", "--type", "-s", "--signal", "-p", "--property", "--job-mode"))
_ELSEWHERE_FLAGS = ("-H", "--host", "-M", "--machine", "--root")
_TEST_VERBS = ("configtest", "checkconfig", "testconfig")
_SYSTEMCTL_PLAIN_FLAGS = frozenset(
    ("--user", "--system", "--now", "--no-block", "--wait", "-q", "--quiet", "--no-pager", "--no-ask-password")
)
_HARMLESS_REDIRECTION = re.compile(r"[\d&]?>+(&[12]|\s*/dev/null)")
_SHELL_SETUP = re.compile(r"cd \S+|set( -[eux]+| -[eux]*o (pipefail|errexit|nounset))+")
_RELOAD_WORDS = re.compile(r"(-k )?(graceful|restart)|(-[cp] \S+ )*-s reload")
# The programs and units on one line belong to the same service.
_FAMILIES = (
    "apache httpd",
    "ssh openssh",
    "named bind",
    "nft nftables",
    "promtool prometheus",
    "amtool alertmanager",
    "testparm smb nmb samba",
    "dhcpd isc",
    "doveconf dovecot",
    "exim exim4",
)


class Operation(NamedTuple):
    """`verb` is start, stop, restart, reload, daemon-reload, test, state or unknown."""

    verb: str
    # The unit, or the program of a test.
    subject: str = ""
    user_scope: bool = False
    starts: bool = False
    # False if the command has a flag or a word that is not understood.
    is_whole: bool = True


@lru_cache(maxsize=1024)
def operations_in(command: str) -> tuple[Operation, ...]:
    return tuple(_operations_in(command))


def _operations_in(command: str) -> Iterator[Operation]:
    text = squeeze(command).replace("\\\n", " ")
    commands = _split(text)
    # In a script with a branch no command is certain to run, and a line in a here-document may not be a command.
    uncertain = _branches(commands) or "{%" in text or "<<" in text
    for _joint, words in commands:
        words = _unwrapped(words)
        found = list(_recognise(words[0], words[1:])) if words else []
        acts = any(each.verb != "state" for each in found)
        if (uncertain and acts) or (not found and re.search(r"(start|reload)\b", " ".join(words), re.IGNORECASE)):
            yield Operation("unknown")
        else:
            yield from found


def _unwrapped(words: list[str]) -> list[str]:
    """Strips `sudo`, `env` and the like. `sudo -u` stays, since another user may have other services."""
    while words and (basename(words[0]) in _RUNNERS or re.fullmatch(r"\w+=.*|-[nEH]", words[0])):
        words = words[1:]
    return words


def is_parsed_whole(command: str, has_shell: bool) -> bool:
    """Whether `operations_in` gives all that the line does. Without a shell, `&&` and the like are only words."""
    text = squeeze(command).replace("\\\n", " ").strip()
    fixed = re.sub(_TAG, "", text)
    if re.search(r"[$`()\\]|\{[%#]", fixed) or fixed.count('"') % 2 or fixed.count("'") % 2:
        return False
    for token in (each for each in _TOKEN.finditer(text) if not each["word"]):
        is_plain = (
            token["joint"] in ("&&", ";", "\n") or token[0][0] == "#" or _HARMLESS_REDIRECTION.fullmatch(token[0])
        )
        if not (has_shell and is_plain):
            return False
    commands = [words for _joint, words in _split(text) if words and not _SHELL_SETUP.fullmatch(" ".join(words))]
    found = [list(_recognise(words[0], words[1:])) if words else [] for words in map(_unwrapped, commands)]
    return all(each and all(operation.is_whole for operation in each) for each in found)


def _split(text: str) -> list[tuple[str, list[str]]]:
    """Each command's words, less quotes and redirections, with the operator that leads to it."""
    commands: list[tuple[str, list[str]]] = [("", [])]
    for token in _TOKEN.finditer(text):
        if token["joint"]:
            commands.append((token["joint"], []))
        elif token["word"]:
            commands[-1][1].append(re.sub(rf"""({_TAG})|["']""", r"\1", token["word"]))
    return commands


def _branches(commands: list[tuple[str, list[str]]]) -> bool:
    """Whether a command may be left out. `a || true` always runs `a`, but `a && b || true` may skip `b`."""
    fallbacks = [words for joint, words in commands if joint == "||"]
    chained = any(joint == "&&" for joint, _words in commands)
    if fallbacks and (chained or any(words not in (["true"], [":"]) for words in fallbacks)):
        return True
    return any(words and (words[0] in _KEYWORDS or words[0].endswith("()")) for _joint, words in commands)


def _recognise(path: str, words: list[str]) -> Iterator[Operation]:
    program = basename(path)
    if program == "systemctl":
        yield from _systemctl(words)
    elif program in ("service", "rc-service", "invoke-rc.d") and len(words) > 1:
        # Further words pick one of the script's instances.
        yield from _act(words[1], " ".join([words[0], *words[2:]]), is_whole=len(words) == 2)
    elif path.startswith(("/etc/init.d/", "/etc/rc.d/")) and words:
        yield from _act(words[0], " ".join([program, *words[1:]]), is_whole=len(words) == 1)
    elif _is_reload(program, words):
        yield Operation("reload", program, is_whole=bool(_RELOAD_WORDS.fullmatch(" ".join(words))))
    elif test := config_test_in([path, *words]):
        yield Operation("test", test[0], is_whole=test[1])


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
    is_whole = all(word in _SYSTEMCTL_PLAIN_FLAGS for word in words if word.startswith("-"))
    if verb in ("daemon-reload", "daemon-reexec"):
        yield Operation("daemon-reload", user_scope=user_scope, is_whole=is_whole and not units)
    if verb == "isolate" or is_template(verb):
        yield Operation("unknown")
        return
    if "--now" in words:
        verb = {"enable": "start", "disable": "stop", "mask": "stop"}.get(verb, verb)
    for unit in units:
        if verb in ("enable", "disable", "mask", "unmask"):
            yield Operation("state", unit, user_scope, is_whole=is_whole)
        else:
            yield from _act(verb, unit, user_scope, is_whole)


def _act(verb: str, unit: str, user_scope: bool = False, is_whole: bool = True) -> Iterator[Operation]:
    if verb in _VERBS and re.search(r"[$`*]", unit):
        yield Operation("unknown")
    elif verb in _VERBS:
        operation, starts = _VERBS[verb]
        yield Operation(operation, unit, user_scope, starts, is_whole)
    elif verb in _TEST_VERBS:
        yield Operation("test", unit, is_whole=is_whole)
    elif is_template(verb):
        yield Operation("unknown", unit)


def _is_reload(program: str, words: list[str]) -> bool:
    if program in ("apachectl", "apache2ctl"):
        return words[-1:] in (["graceful"], ["restart"])
    return program == "nginx" and words[-2:] == ["-s", "reload"]


def tests_service(program: str, unit: str) -> bool:
    """Whether a config test run by this program is about this unit."""
    ours, theirs = _stems(program), _stems(unit.partition("@")[0])
    ours = ours.union(*(family for family in map(_stems, _FAMILIES) if ours & family))
    # A literal name with an extra word, such as `nginx-exporter`, is another service.
    return bool(ours & theirs) and (is_template(unit) or theirs <= ours)


def _stems(text: str) -> set[str]:
    words = set(re.findall(r"[a-z][a-z0-9]+", text.lower())) - {"service", "server", "daemon", "name"}
    return {re.sub(r"\d*(ctl|d)?\d*$", "", word) for word in words}
