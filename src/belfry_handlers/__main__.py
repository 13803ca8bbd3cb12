"""Starts the command, and turns a failure to start or to write into a one-line message."""

import sys

if __name__ == "__main__" and not (sys.flags.isolated or getattr(sys.flags, "safe_path", False)):
    # `python -m` puts the working directory first, where a checked repository could replace any module.
    del sys.path[0]

import io
import os
import tempfile
import warnings
from collections.abc import Sequence
from contextlib import redirect_stderr
from importlib import import_module

from .overview import VERB_FILES, exit_unless_version_is_wanted, summary_of

_TAKE_A_FILE = (
    "-i",
    "--inventory",
    "--output",
    "--baseline",
    "--write-baseline",
    "--vault-password-file",
    "--vault-id",
)


def _distrust_unless_asked(words: Sequence[str]) -> None:
    """The flags cannot be parsed without core, which obeys ansible.cfg as it is imported. So any word may be a path."""
    end = words.index("--") if "--" in words else len(words)
    if "--trust" not in words[:end]:
        paths = [word for before, word in zip(["", *words], words, strict=False) if before not in _TAKE_A_FILE]
        settings = import_module("belfry_handlers.collection.plugins.plugin_utils._ansible.untrusted.settings")
        settings.distrust([*map(os.path.expanduser, paths)])


def _import_ansible(verb: str, words: Sequence[str]) -> None:
    # Our user cannot fix Python's warnings about Ansible's code, and cron would mail them after every run.
    warnings.filterwarnings("ignore", module=r"ansible\.")
    captured = io.TextIOWrapper(io.BytesIO(), encoding="utf-8")
    try:
        with redirect_stderr(captured):
            if verb == "check":
                _distrust_unless_asked(words)
            import_module("ansible.cli")
    except SystemExit as stop:
        raise SystemExit(stop.code if isinstance(stop.code, str) else 1) from None
    except Exception as error:
        raise SystemExit(f"[ERROR]: belfry.handlers: Ansible cannot start: {error}") from None
    finally:
        # For a bad ansible.cfg, core prints an error and then a traceback. Show only the error.
        captured.seek(0)
        if complaint := captured.read().partition("Traceback (most recent call last)")[0].strip():
            print(complaint, file=sys.stderr)


def _run() -> int:
    verb, *words = sys.argv[1:] or [""]
    if verb not in VERB_FILES:
        exit_unless_version_is_wanted(sys.argv[1:])
    if os.environ.get("NO_COLOR"):
        # Any value must turn colour off, but core reads NO_COLOR as a boolean and lets `force_color` override it.
        os.environ.update(NO_COLOR="1", ANSIBLE_NOCOLOR="1", ANSIBLE_FORCE_COLOR="0")
    if verb == "check":
        # Core creates its log, cache and temporary folder on import. `check` must not write them into a repository.
        os.environ.update(ANSIBLE_LOG_PATH=os.devnull, ANSIBLE_CACHE_PLUGIN="memory")
        os.environ.update(ANSIBLE_LOCAL_TEMP=tempfile.gettempdir())
    _import_ansible(verb, words)
    command = import_module("belfry_handlers.collection.plugins.plugin_utils._app.command")
    if verb in VERB_FILES:
        return int(command.run(VERB_FILES[verb].stem, summary_of(verb), words))
    print(command.version())
    return 0


def main() -> int:
    try:
        try:
            return _run()
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        print("[ERROR]: belfry.handlers: interrupted", file=sys.stderr)
    except BrokenPipeError:
        # Python flushes standard output again at exit, which would fail with a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        print(f"[ERROR]: belfry.handlers: cannot write the output: {error.strerror}", file=sys.stderr)
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 1


if __name__ == "__main__":
    sys.exit(main())
