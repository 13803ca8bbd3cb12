"""Writes the trace as things happen. If writing fails, it warns once and the run goes on."""

import contextlib
import json
import os
import re
import stat
import time
from collections.abc import Callable
from datetime import datetime, timezone
from typing import Any

from .._model.errors import required
from .._model.events import Event, HandlersLoaded, PlayEnded, PlayStarted, RunStarted
from .._model.options import Options
from .encoding import FORMAT, Data, Explain, encode, timestamp

_OUR_NAME = re.compile(r"\d{8}T\d{12}Z-[0-9a-f]{8}\.jsonl")
# JSON leaves these as they are, but a terminal acts on them and some readers split lines at them.
_TO_ESCAPE = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_NEVER_MASKED = (
    "event",
    "run",
    "time",
    "began",
    "status",
    "reason",
    "kind",
    "by",
    "result",
    "rule",
    "severity",
    "action",
    "state",
)
_to_json = json.JSONEncoder(ensure_ascii=False).encode


def kept_traces(folder: str) -> list[str]:
    """The traces in the default folder, oldest first."""
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return [os.path.join(folder, name) for name in sorted(names) if _OUR_NAME.fullmatch(name)]


class TraceWriter:
    def __init__(
        self, options: Options, about: Data, mask: Callable[[str], str], warn: Callable[[str], None], explain: Explain
    ) -> None:
        self.path: str | None = None
        self._options = options
        self._about = about
        self._mask = mask
        self._warn = warn
        self._explain = explain
        self._file: int | None = None
        self._given_up = False
        self._context: Data = {}

    def hear(self, event: Event) -> None:
        if self._given_up:
            return
        try:
            self._record(event)
        except OSError as error:
            self._given_up = True
            self._warn(f"cannot write the trace {self.path}: {error.strerror}. The run goes on without it.")
            self.path = None

    def _record(self, event: Event) -> None:
        if isinstance(event, RunStarted):
            self._context = {"run": event.id}
            self._open()
            started = {"format": FORMAT, "playbook": event.playbook, "check_mode": event.check_mode}
            self._write("run", started | self._about)
        elif isinstance(event, PlayStarted):
            self._context["play"] = event.play.name
        elif isinstance(event, PlayEnded):
            self._write("play_end", {})
            del self._context["play"]
        if encoded := encode(event, self._explain):
            name, data = encoded
            self._write(name, {"host": event.host, **data} if hasattr(event, "host") else data)
        if isinstance(event, PlayStarted) and event.play.batch == 1:
            self._record(HandlersLoaded(event.play.table.handlers))

    def _open(self) -> None:
        if self._file is not None:
            return
        stamp = datetime.now(timezone.utc).strftime("%Y%m%dT%H%M%S%fZ")
        default = os.path.join(self._options.trace_folder, f"{stamp}-{self._context['run'][:8]}.jsonl")
        self.path = self._options.trace_file or default
        # If a file has the folder's name, `os.open` below gives the clearer error.
        with contextlib.suppress(FileExistsError):
            os.makedirs(os.path.dirname(self.path), mode=0o700)
        # Unbuffered, since a forked worker would flush a buffer again. Non-blocking, in case it is a pipe.
        self._file = os.open(self.path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK, 0o600)
        # Make an existing file private too, but leave a device or a link such as /dev/stdout alone.
        if stat.S_ISREG(os.lstat(self.path).st_mode):
            with contextlib.suppress(OSError):
                os.fchmod(self._file, 0o600)
        if self.path == default:
            for old in kept_traces(self._options.trace_folder)[: -self._options.keep_traces]:
                with contextlib.suppress(OSError):
                    os.remove(old)
        elif _ends_mid_line(self.path):
            os.write(self._file, b"\n")

    def _write(self, name: str, data: Data) -> None:
        record = {"event": name, **self._context, **data, "time": timestamp(time.time())}
        line = _to_json(record)
        # A secret with a quote or a newline looks different once it is encoded.
        if "\\" in line or self._mask(line) != line:
            line = _to_json(self._masked(record))
        remaining = (_TO_ESCAPE.sub(lambda found: f"\\u{ord(found.group()):04x}", line) + "\n").encode()
        while remaining:
            remaining = remaining[os.write(required(self._file), remaining) :]

    def _masked(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: item if key in _NEVER_MASKED else self._masked(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._masked(item) for item in value]
        return self._mask(value) if isinstance(value, str) else value


def _ends_mid_line(path: str) -> bool:
    if not os.path.isfile(path) or not os.path.getsize(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        file.seek(-1, os.SEEK_END)
        return file.read() != b"\n"
