"""Digests of the controller's environment, which may choose the target of a handler that acts from there."""

import hashlib
import json
import re
from functools import cache

from .._ledger.fingerprint import SECRET, SECRETS

# What differs between two runs that are meant to be the same. A name that is missing here only keeps a debt.
_INCIDENTAL = re.compile(
    # Ansible, Python and this collection.
    r"PATH|_?ANSIBLE_.*|BELFRY_.*|_?PYTHON.*|_?(OLD_)?VIRTUAL_.*|__PYVENV_LAUNCHER__|PYTEST_.*|UV|UV_RUN_.*|_?CONDA_.*"
    r"|PYENV_.*|COVERAGE_.*|COV_CORE_.*|MAKEFLAGS|MAKELEVEL|MFLAGS|MAKE_TERM.*"
    # A shell and its terminal.
    r"|_|PWD|OLDPWD|SHLVL|SHELL|PS[0-4]|PROMPT_COMMAND|HIST(FILE.*|SIZE|CONTROL|IGNORE|TIMEFORMAT)|BASH_FUNC_.*"
    r"|COLUMNS|LINES|TERM|TERM_.*|TERMCAP|TERMINFO.*|COLOR(TERM|FGBG)"
    r"|(NO|FORCE)_COLOR|CLICOLOR.*|LS_?COLORS|LESS.*|PAGER|EDITOR|VISUAL|MANPATH|INFOPATH|TMUX.*|STY"
    r"|(ITERM|KITTY|ALACRITTY|WEZTERM|GHOSTTY|KONSOLE|GNOME|KDE|GTK|QT|VTE|VSCODE|ZELLIJ|WT|XPC|DIRENV|STARSHIP|ATUIN)_.*"
    r"|WINDOW(ID)?|ZELLIJ|SHELL_SESSION_ID|GIT_ASKPASS|GPG_(TTY|AGENT_INFO)|__CF.*|WSL_INTEROP"
    # A login, a cron line or a systemd unit.
    r"|USER|LOGNAME|MAIL|MAILTO|MAILFROM|HOSTNAME|LANG|LANGUAGE|LC_.*|TMPDIR|TMP|TEMP|MOTD_SHOWN|SUDO_.*|DISPLAY"
    r"|SSH_(AUTH_.*|AGENT_.*|ASKPASS.*|CLIENT|CONNECTION|TTY|USER_AUTH|ORIGINAL_COMMAND)"
    r"|WAYLAND_DISPLAY|XAUTHORITY|DBUS_.*|XDG_(SESSION_.*|SEAT.*|VTNR|RUNTIME_DIR|.*_DIRS|CURRENT_DESKTOP|ACTIVATION_TOKEN)"
    r"|DESKTOP_.*|SESSION_MANAGER|SECURITYSESSIONID|INVOCATION_ID|JOURNAL_STREAM|SYSTEMD_EXEC_PID|MANAGERPID"
    r"|MEMORY_PRESSURE_.*|TRIGGER_(UNIT|TIMER_.*)"
    # A job of AWX or ansible-runner.
    r"|AWX_.*|JOB_ID|INVENTORY_ID|PROJECT_REVISION|MAX_EVENT_RES|RUNNER_.*|LAUNCHED_BY_RUNNER|RECEPTOR_.*"
    # A job of GitLab, GitHub or Jenkins. What names a deployment's target, such as CI_ENVIRONMENT_NAME, is compared.
    r"|CI|CI_(JOB|PIPELINE|COMMIT|BUILD|BUILDS|RUNNER|CONCURRENT|NODE|MERGE_REQUEST|DEPENDENCY_PROXY|SERVER)_.*"
    r"|CI_(PROJECT_DIR|REPOSITORY_URL|REGISTRY_PASSWORD|OPEN_MERGE_REQUESTS)|GITLAB_(USER_.*|ENV|FEATURES)"
    r"|GITHUB_(RUN_.*|ACTION.*|ACTOR.*|TRIGGERING_ACTOR|EVENT_.*|WORKFLOW.*|JOB|SHA|REF.*|(BASE|HEAD)_REF|ENV|PATH|OUTPUT"
    r"|STATE|STEP_SUMMARY|WORKSPACE|TOKEN)|ACTIONS_.*|ImageVersion"
    r"|BUILD_(ID|NUMBER|TAG|URL|DISPLAY_NAME)|EXECUTOR_NUMBER|NODE_LABELS|WORKSPACE_TMP"
    r"|JOB_(NAME|BASE_NAME|URL|DISPLAY_URL)|RUN_.*_URL|(JENKINS|HUDSON)_.*COOKIE|GIT_(PREVIOUS_.*)?COMMIT"
)
# Jenkins sets these for each job. Anywhere else they may name a target.
_OF_JENKINS = ("NODE_NAME", "WORKSPACE", "STAGE_NAME")
# Guessing too many costs nothing here, since secrets are compared too.
_SECRET_NAME = re.compile("PASS|PW|SECRET|TOKEN|KEY|CRED|AUTH|COOKIE|DSN|WEBHOOK", re.IGNORECASE)
_SECRET_VALUE = re.compile(r"://[^/]*@|password=", re.IGNORECASE)


@cache
def environment_marks(salt: bytes, environment: tuple[tuple[str, str], ...]) -> dict[str, str]:
    """The secrets share one digest, which is slow and short so that it helps little in guessing one."""
    marks, secrets = {}, []
    is_jenkins = any(name.startswith(("JENKINS_", "HUDSON_", "EXECUTOR_", "BUILD_")) for name, _value in environment)
    for name, value in environment:
        if _INCIDENTAL.fullmatch(name) or (is_jenkins and name in _OF_JENKINS):
            continue
        if _SECRET_NAME.search(name) or _SECRET_VALUE.search(value):
            marks[name] = SECRET
            secrets.append((name, value))
        else:
            marks[name] = hashlib.sha256(salt + json.dumps([name, value]).encode()).hexdigest()[:6]
    if secrets:
        marks[SECRETS] = hashlib.pbkdf2_hmac("sha256", json.dumps(secrets).encode(), salt, 200_000, 3).hex()
    return marks
