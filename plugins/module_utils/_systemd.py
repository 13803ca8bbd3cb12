# GNU General Public License v3.0 or later (see COPYING)
"""What systemd says of its units. Only `systemctl show` and `journalctl` are called."""

from __future__ import absolute_import, division, print_function

__metaclass__ = type

import calendar
import json
import os
import re
import time

from ._clocks import MONOTONIC, wall_time

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

# No option, no pattern and no bare template such as `app@`.
UNIT_NAME = re.compile(r"(?!-)(?!.*@(\.\w+)?$)[\w:.@\\-]+$")
TIME = re.compile(r"(\d{4})-(\d\d)-(\d\d) (\d\d):(\d\d):(\d\d)(\.\d+)? (?:UTC|GMT)")
TEXTS = {
    "id": "Id",
    "load_state": "LoadState",
    "active_state": "ActiveState",
    "sub_state": "SubState",
    "type": "Type",
    "result": "Result",
    "reload_result": "ReloadResult",
    "invocation_id": "InvocationID",
    "control_group": "ControlGroup",
}
MOMENTS = {
    "start_began": "InactiveExitTimestamp",
    "became_active": "ActiveEnterTimestamp",
    "main_started": "ExecMainStartTimestamp",
    "state_changed": "StateChangeTimestamp",
}
RELOAD_MESSAGES = ["MESSAGE=Reloading.", "MESSAGE=Reloading...", "MESSAGE=Reexecuting."]
POLL = 0.25


class Systemd:
    def __init__(self, module, scope):
        # type: (Any, str) -> None
        self._module = module
        self._systemctl = module.get_bin_path("systemctl")
        self._scope = ["--user"] if scope == "user" else []
        self._precise = ["--timestamp=us"]
        self._environment = {"TZ": "UTC", "LC_ALL": "C"}
        if self._scope and "XDG_RUNTIME_DIR" not in os.environ:
            self._environment["XDG_RUNTIME_DIR"] = "/run/user/%d" % os.geteuid()

    def watch(self, names, seconds, min_age):
        # type: (list[str], float, float) -> dict[str, dict[str, Any]]
        """The units as they are at the end. Each is watched until its time is up, or it is interrupted."""
        units = {name: self._unit(name) for name in names}
        units.update({part: self._unit(part) for unit in list(units.values()) for part in unit.get("parts", ())})
        now = time.time()
        ends = {name: now + max(seconds, min_age - _age(unit, now)) for name, unit in units.items()}
        while True:
            watched = [name for name, unit in units.items() if ends[name] > now and _may_yet_fail(unit)]
            if not watched:
                return units
            time.sleep(min(POLL, max(ends[name] for name in watched) - now))
            now = time.time()
            for name in watched:
                before, units[name] = units[name], self._unit(name)
                if not units[name]["problem"]:
                    units[name]["interrupted"] = _was_interrupted(before, units[name])

    def daemon_reloads(self):
        # type: () -> tuple[dict[str, Any] | None, list[dict[str, Any]]]
        """The last time that systemd read the unit files, and all such times that are known."""
        manager = self._show([]) or {}
        at_boot, last = _moment(manager, "UnitsLoadStartTimestamp"), _moment(manager, "UnitsLoadTimestamp")
        if "UnitsLoadTimestampMonotonic" in manager:
            last = last or at_boot
        elif at_boot and not self._scope:
            last = _generators_ran()
        return last, [each for each in [at_boot] + self._logged_reloads() + [last] if each]

    def _logged_reloads(self):
        # type: () -> list[dict[str, Any] | None]
        journalctl = self._module.get_bin_path("journalctl")
        if self._scope or not journalctl:
            return []
        logged = self._run(
            [journalctl, "--boot", "--quiet", "--lines=500", "--output=json", "_PID=1"] + RELOAD_MESSAGES
        )
        try:
            return [
                {
                    "wall": int(entry["__REALTIME_TIMESTAMP"]) / 1e6,
                    "resolution": 0,
                    "monotonic": wall_time(int(entry["__MONOTONIC_TIMESTAMP"]) / 1e6, MONOTONIC),
                }
                for entry in map(json.loads, (logged or "").splitlines())
            ]
        except (ValueError, KeyError):
            return []

    def _unit(self, name):
        # type: (str) -> dict[str, Any]
        if not UNIT_NAME.match(name):
            return {"problem": "bad_name"}
        shown = self._show([name])
        if not shown or "ActiveState" not in shown:
            has_systemd = self._systemctl and os.path.isdir("/run/systemd/system")
            return {"problem": "no_answer" if has_systemd else "no_systemd"}
        unit = {key: shown.get(source) or None for key, source in TEXTS.items()}  # type: dict[str, Any]
        unit.update({key: _moment(shown, source) for key, source in MOMENTS.items()})
        has_no_process = unit["sub_state"] == "exited" or (unit["id"] or "").endswith(".target")
        parts = shown.get("ConsistsOf", "").split() if has_no_process else []
        unit.update(
            problem=None,
            interrupted=False,
            restarts=_number(shown.get("NRestarts")),
            main_pid=_number(shown.get("MainPID")),
            need_daemon_reload=shown.get("NeedDaemonReload") == "yes",
            reload_began=_parse_moment(
                shown.get("ExecReload", "").partition("start_time=[")[2].partition("]")[0], None
            ),
            unit_files=shown.get("FragmentPath", "").split() + shown.get("DropInPaths", "").split(),
            parts=sorted(part for part in parts if part.endswith(".service")),
        )
        return unit

    def _show(self, names):
        # type: (list[str]) -> dict[str, str] | None
        if not self._systemctl:
            return None
        command = [self._systemctl] + self._scope + ["show"] + names
        shown = self._run(command + self._precise)
        if shown is None and self._precise:
            # Before systemd 247 there are only whole seconds.
            shown = self._run(command)
            self._precise = self._precise if shown is None else []
        if shown is None:
            return None
        # A property that is listed twice, as ExecReload can be, keeps its first value.
        return dict(line.partition("=")[::2] for line in reversed(shown.splitlines()))

    def _run(self, command):
        # type: (list[str]) -> str | None
        status, output = self._module.run_command(command, environ_update=self._environment)[:2]
        return None if status else output


def _generators_ran():
    # type: () -> dict[str, Any] | None
    """An older systemd does not note its last reload, but it makes this folder anew in each."""
    try:
        return {"wall": os.stat("/run/systemd/generator").st_mtime, "resolution": 0, "monotonic": None}
    except OSError:
        return None


def _number(text):
    # type: (str | None) -> int | None
    return int(text) if text and text.isdigit() else None


def _moment(shown, name):
    # type: (dict[str, str], str) -> dict[str, Any] | None
    return _parse_moment(shown.get(name, ""), _number(shown.get(name + "Monotonic")))


def _parse_moment(text, microseconds):
    # type: (str, int | None) -> dict[str, Any] | None
    found = TIME.search(text)
    wall = calendar.timegm(tuple(map(int, found.groups()[:6]))) + float(found.group(7) or 0) if found else None
    monotonic = wall_time(microseconds / 1e6, MONOTONIC) if microseconds else None
    if wall is None and monotonic is None:
        return None
    return {"wall": wall, "resolution": 0 if found and found.group(7) else 1, "monotonic": monotonic}


def _age(unit, now):
    # type: (dict[str, Any], float) -> float
    """Seconds since its last start or reload. With no times there is nothing to wait for."""
    times = [unit[key]["monotonic"] or unit[key]["wall"] for key in MOMENTS if unit.get(key)]
    return max(0.0, float(now - max(times))) if times else float("inf")


def _may_yet_fail(unit):
    # type: (dict[str, Any]) -> bool
    return not unit["problem"] and not unit["interrupted"] and unit["active_state"] not in ("failed", "inactive")


def _was_interrupted(before, after):
    # type: (dict[str, Any], dict[str, Any]) -> bool
    ids = before["invocation_id"], after["invocation_id"]
    started_again = (all(ids) and ids[0] != ids[1]) or (after["restarts"] or 0) > (before["restarts"] or 0)
    return bool(started_again or after["active_state"] == "failed")
