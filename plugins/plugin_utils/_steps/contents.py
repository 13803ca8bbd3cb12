"""Finds the files, programs and images that the text of a config, a unit or a compose file names."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from posixpath import dirname, join, normpath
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
_OF_THE_PROCESS = re.compile(r"^\s*(ExecStart|Environment\w*|Limit\w+|User|Group|WorkingDirectory) *=", re.MULTILINE)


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
    return Content(tuple(references), bool(_ONESHOT.search(text)), bool(_OF_THE_PROCESS.search(text)))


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
