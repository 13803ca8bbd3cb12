"""Starts the command, and turns a failure to start or to write into a one-line message."""

import io
import os
import sys
import tempfile
import warnings
from contextlib import redirect_stderr
from importlib import import_module

from .overview import VERB_FILES, exit_unless_version_is_wanted, summary_of


def _import_ansible() -> None:
    # Our user cannot fix Python's warnings about Ansible's code, and cron would mail them after every run.
    warnings.filterwarnings("ignore", module=r"ansible\.")
    captured = io.TextIOWrapper(io.BytesIO(), encoding="utf-8")
    try:
        with redirect_stderr(captured):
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
    _import_ansible()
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
