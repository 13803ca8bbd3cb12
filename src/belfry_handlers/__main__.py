"""Starts the command, and sees that it ends with a message and not a traceback."""

import io
import os
import sys
import tempfile
import warnings
from contextlib import redirect_stderr
from importlib import import_module


def _import_ansible() -> None:
    # Core's use of its own dependencies is not for our user to fix, and would fill cron's mail.
    warnings.filterwarnings("ignore", module=r"ansible\.")
    said = io.TextIOWrapper(io.BytesIO(), encoding="utf-8")
    try:
        with redirect_stderr(said):
            import_module("ansible.cli")
    except SystemExit as stop:
        raise SystemExit(stop.code if isinstance(stop.code, str) else 1) from None
    except Exception as error:
        raise SystemExit(f"[ERROR]: belfry.handlers: Ansible cannot start: {error}") from None
    finally:
        # Core follows its complaint about a bad ansible.cfg with a traceback.
        said.seek(0)
        if complaint := said.read().partition("Traceback (most recent call last)")[0].strip():
            print(complaint, file=sys.stderr)


def _run() -> int:
    if os.environ.get("NO_COLOR"):
        # Core takes it for a boolean, and lets `force_color` win.
        os.environ.update(NO_COLOR="1", ANSIBLE_NOCOLOR="1", ANSIBLE_FORCE_COLOR="0")
    if sys.argv[1:2] == ["check"]:
        # A repository's ansible.cfg may put these inside it, and core makes them as it starts.
        os.environ.update(ANSIBLE_LOG_PATH=os.devnull, ANSIBLE_CACHE_PLUGIN="memory")
        os.environ.update(ANSIBLE_LOCAL_TEMP=tempfile.gettempdir())
    _import_ansible()
    from .parser import build_parser

    dispatch = import_module("belfry_handlers.collection.plugins.plugin_utils._app.verbs.dispatch")
    try:
        return int(dispatch.run(build_parser(dispatch.version()), sys.argv[1:]))
    finally:
        sys.stdout.flush()


def main() -> int:
    try:
        return _run()
    except KeyboardInterrupt:
        print("[ERROR]: belfry.handlers: interrupted", file=sys.stderr)
    except BrokenPipeError:
        # Python flushes once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        print(f"[ERROR]: belfry.handlers: cannot write the output: {error.strerror}", file=sys.stderr)
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 1


if __name__ == "__main__":
    sys.exit(main())
