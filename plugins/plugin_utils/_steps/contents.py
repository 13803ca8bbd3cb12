"""Finds the files, programs, images and ports that a config, a unit, a compose file or a step names."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from posixpath import basename, dirname, join, normpath
from typing import Any

from .._model.templates import squeeze
from .._model.traits import Content, Reference
from .._templates.evaluator import filled

_MOST_WORDS = 100
_WORD = re.compile(r"""(?:\{\{.*?\}\}|[^\s"';,=()\[\]<>])+""")
# Each kind of reference, with the lines that make one. The group holds the part of the line that has the names.
_LINES = {
    "environment": r"(?:EnvironmentFile *= *-?|env_file:)(.+)",
    "program": r"ExecStart *= *[-@+!:]*(.+)",
    "folder": r"WorkingDirectory *= *-?(.+)",
    "image": r"image:(.+)",
    "include": r"[!$@.]?(?i:include(?:optional|_?dir|config)?)\b(.+)",
    "certificate": r"(?=.*(?i:ssl|tls|cert|crt|pem|\.key|key_?file|keystore|truststore|keytab))(.+)",
}
_KINDS = re.compile("|".join(f"(?:{line})" for line in _LINES.values()))
_CONTINUED = re.compile(r"\\\n|\{%.*?%\}")
_ENV_FILES = re.compile(r"env_file:(?:\n *- .*)+")
_ONESHOT = re.compile(r"^\s*Type *= *oneshot", re.MULTILINE)
_OF_THE_PROCESS = re.compile(r"^\s*(ExecStart|Environment\w*|Limit\w+|User|Group|\w+Directory) *=", re.MULTILINE)
_LISTENS = re.compile(
    r"^[ \t\"']*(?:(?:https?|server|web|api|tcp|client)[._-]?)?(?:listen|bind|port)[\w.-]*(.+)$", re.I | re.MULTILINE
)
_PORT = re.compile(r"\{\{[^{}]*port[^{}]*\}\}|(?<![\w.])\d{2,5}(?![\w.])", re.IGNORECASE)
_URL = re.compile(r"(?P<scheme>[^/]+)://(?P<host>[^/]+?)(?::(?P<port>\d+|\{\{[^/]*\}\}))?(?:/.*)?")
_LOOPBACK = re.compile(r"localhost|127\.0\.0\.1|0\.0\.0\.0|\[?::1\]?")
_OWN_ADDRESS = re.compile(r"\{\{(inventory_hostname|ansible_(ssh_)?host|ansible_(fqdn|default_ipv4|facts))")
# These leave a file to whoever reads it later.
_HANDLES_ONLY = re.compile(r"\s*(sudo )?(\S*/)?(ch(mod|own|grp|attr|con)|restorecon|[ef]?grep|test|stat|ls|ln|a2\w+) ")


def plain_path(path: str) -> str:
    """One spelling for each path. A Windows path gets forward slashes and small letters."""
    path = squeeze(path)
    is_windows = "\\" in path or path[1:2] == ":"
    return re.sub(r"/+", "/", path.replace("\\", "/").lower() if is_windows else path)


def content_of(text: str, path: str, values: Mapping[str, Any]) -> Content:
    """`path` is where the text is written to. Names in the text may be relative to its folder."""
    references = []
    for kind, word in _words_in(text):
        name = filled(word, values)
        if isinstance(name, str) and (name := plain_path(name)):
            if kind in ("environment", "include") and not re.match(r"/|\{\{|\w:", name):
                name = normpath(join(dirname(path), name))
            references.append(Reference(kind, name))
    ports = frozenset(squeeze(str(filled(word, values))) for word in _ports_in(text))
    return Content(tuple(references), bool(_ONESHOT.search(text)), bool(_OF_THE_PROCESS.search(text)), ports)


def files_used_by(command: str) -> frozenset[str]:
    """The words of a command line that may be files that it works on, without their folders."""
    words = () if _HANDLES_ONLY.match(command) else _WORD.findall(squeeze(command))
    return frozenset(basename(word) for word in words if "." in word or "/" in word)


def port_needed_by(module: str, args: Mapping[str, Any], is_delegated: bool) -> str:
    """The port of the task's own host that a `wait_for` or a `uri` connects to. Empty for any other step."""
    host = port = ""
    if module.endswith("wait_for") and args.get("state") in (None, "started", "present"):
        host, port = squeeze(str(args.get("host") or "localhost")), squeeze(str(args.get("port") or ""))
    elif module == "uri" and (url := _URL.fullmatch(squeeze(str(args.get("url"))))):
        host, port = url["host"], url["port"] or {"http": "80", "https": "443"}.get(url["scheme"], "")
    return port if _OWN_ADDRESS.match(host) or (_LOOPBACK.fullmatch(host) and not is_delegated) else ""


@lru_cache(maxsize=1024)
def _ports_in(text: str) -> list[str]:
    return [word for line in _LISTENS.findall(text) for word in _PORT.findall(line)][:_MOST_WORDS]


@lru_cache(maxsize=1024)
def _words_in(text: str) -> list[tuple[Any, str]]:
    lines = (line.strip() for line in _CONTINUED.sub(" ", _ENV_FILES.sub(_on_one_line, text)).splitlines())
    found = (pair for line in lines if not line.startswith(("#", ";", "//", "{#")) for pair in _words_of(line))
    return list(dict.fromkeys(found))[:_MOST_WORDS]


def _on_one_line(items: re.Match[str]) -> str:
    return re.sub(r"\n *- ", " ", items[0])


def _words_of(line: str) -> Iterator[tuple[str, str]]:
    match = _KINDS.match(line)
    if match and match.lastindex:
        kind = list(_LINES)[match.lastindex - 1]
        for number, word in enumerate(_WORD.findall(match[match.lastindex])):
            if kind in ("environment", "image", "include") or re.search(r"[/\\]|\{\{", word):
                yield "argument" if kind == "program" and number else kind, word
