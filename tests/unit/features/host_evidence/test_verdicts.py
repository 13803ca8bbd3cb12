import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._features.host_evidence.evidence import (
    Answer,
    Span,
    read_answer,
)
from ansible_collections.belfry.handlers.plugins.plugin_utils._features.host_evidence.verdicts import (
    changed_since,
    has_died,
    has_loaded,
    verdict,
)

CONF, UNIT_FILE = "/etc/app/app.conf", "/etc/systemd/system/app.service"
START, NOW = 1000, 2000


def at(wall, monotonic=None, resolution=0):
    return {"wall": wall, "monotonic": monotonic or wall, "resolution": resolution}


def times(path, ctime, mtime=None, born=None, **more):
    return {"path": path, "ctime": ctime, "mtime": mtime or ctime, "born": born, **more}


def file(ctime, mtime=None, born=None, etc=None, app=None, **more):
    folders = [times("/", 1), etc or times("/etc", 1), app or times("/etc/app", 1)]
    found = ctime and times(CONF, ctime, mtime, born)
    return {"problem": None, "file": found, "links": [], "inside": [], "folders": folders, **more}


def unit(start=None, **more):
    moments = dict.fromkeys(("start_began", "became_active", "state_changed"), start or at(START))
    return {"load_state": "loaded", "active_state": "active", "sub_state": "running", **moments, **more}


def answer(state, service=None, path=CONF, reloads=(), **parts):
    return read_answer(
        {
            "clock": {"began": NOW, "ended": NOW},
            "units": {"app": service or unit(), **parts},
            "paths": {path: state},
            "daemon_reloads": [at(each) for each in reloads],
            "last_daemon_reload": at(reloads[-1]) if reloads else None,
        }
    )


RELOADED = {"state_changed": at(1600), "reload_began": at(1599.9), "reload_result": "success"}


@pytest.mark.parametrize(
    ("state", "service", "expected", "code", "settles"),
    [
        (file(900), unit(), "fresh", "started_since", True),
        (file(1500), unit(), "stale", "written_since_start", False),
        (file(1001), unit(), "unknown", "close_call", False),
        (file(999.995), unit(), "unknown", "close_call", False),
        (file(1500, mtime=5), unit(), "unknown", "attributes_changed", False),
        (file(1500, mtime=5, born=1500), unit(), "stale", "written_since_start", False),
        (file(900, mtime=5000), unit(), "fresh", "started_since", True),
        (file(900, links=[times("/etc/app", 1500)]), unit(), "stale", "written_since_start", False),
        (file(None), unit(), "fresh", "started_since", True),
        (file(None, app=times("/etc/app", 1500)), unit(), "unknown", "folder_changed", False),
        (file(900, inside=[times("/log", 1500, born=1500)]), unit(), "unknown", "folder_changed", False),
        (file(900, inside=[times("/bin", 1500, 5, 1500)]), unit(), "stale", "written_since_start", False),
        (file(900, app=times("/etc/app", 1500), etc=times("/etc", 1400)), unit(), "fresh", "started_since", True),
        (
            file(900, app=times("/etc/app", 1500, 900), etc=times("/etc", 1500)),
            unit(),
            "unknown",
            "folder_may_be_replaced",
            False,
        ),
        ({"problem": "unreadable"}, unit(), "unknown", "path_unreadable", False),
        (file(900), unit(replaced=["/usr/lib/libssl.so"]), "stale", "still_mapped", False),
        (file(900), unit(oldest_process=800), "unknown", "old_processes", True),
        (file(900), unit(active_state="inactive"), "not_running", "unit_down", False),
        (file(900), unit(active_state="inactive", load_state="not-found"), "unknown", "unit_not_found", False),
        (file(900), unit(start_began=None), "unknown", "no_start_time", False),
        (file(900), {"problem": "no_systemd"}, "unknown", "unit_no_systemd", False),
        (file(900), unit(at(1999), restarts=4), "unknown", "may_be_looping", False),
        (file(900), unit(restarts=1), "fresh", "started_since", True),
        (file(900), unit(at(1000, 800)), "unknown", "close_call", False),
        (file(900), unit(at(800, 1000)), "unknown", "close_call", False),
        (file(1000.2), unit(at(1000, 1000.7, resolution=1)), "fresh", "started_since", True),
        (file(1500), unit(**RELOADED), "fresh", "reloaded_since", False),
        (file(1700), unit(**RELOADED), "stale", "written_since_reload", False),
        (file(1500), unit(**RELOADED | {"reload_result": "exit-code"}), "stale", "reload_failed", False),
        (file(1500), unit(**RELOADED, oldest_worker=1000), "stale", "old_workers", False),
        (file(1599), unit(**RELOADED | {"reload_began": None}), "unknown", "close_call", False),
    ],
)
def test_a_file_against_a_unit(state, service, expected, code, settles):
    given = answer(state, service)
    found = verdict(given, "app", [CONF], [CONF])
    assert (found.state, found.why.code, has_loaded(given, "app", [CONF])) == (expected, code, settles)


def test_a_reload_does_not_count_for_a_file_that_needs_a_restart():
    assert verdict(answer(file(1500), unit(**RELOADED)), "app", [CONF]).state == "stale"


def test_a_folder_that_was_swapped_and_then_written_in_is_not_fresh():
    swapped = file(900, app=times("/etc/app", 1600), etc=times("/etc", 1500, added_to=False))
    assert verdict(answer(swapped), "app", [CONF]).state == "unknown"


@pytest.mark.parametrize(
    ("reloads", "flagged", "expected"),
    [
        ((950,), False, "fresh"),
        ((950,), True, "fresh"),
        ((950, 1500), False, "fresh"),
        ((1500,), False, "unknown"),
        ((), False, "unknown"),
        ((800,), True, "stale"),
    ],
)
def test_a_unit_file_needs_a_daemon_reload_before_the_start(reloads, flagged, expected):
    given = answer(file(900), unit(need_daemon_reload=flagged, unit_files=[UNIT_FILE]), UNIT_FILE, reloads)
    assert verdict(given, "app", [UNIT_FILE]).state == expected
    assert has_loaded(given, "app", [UNIT_FILE]) == (expected == "fresh")


def test_a_group_is_judged_by_its_parts():
    given = answer(file(900), unit(sub_state="exited", parts=["one", "two"]), one=unit(), two=unit(at(500)))
    assert verdict(given, "app", [CONF]).state == "stale"
    assert not has_loaded(given, "app", [CONF])


@pytest.mark.parametrize(
    ("service", "restarted", "expected"),
    [
        (unit(), None, "no"),
        (unit(active_state="inactive", sub_state="dead"), None, "no"),
        (unit(active_state="failed"), None, "yes"),
        (unit(active_state="activating", sub_state="auto-restart"), None, "yes"),
        (unit(interrupted=True), None, "yes"),
        (unit(at(1998), restarts=3), 1990, "yes"),
        (unit(at(1998), restarts=3), 1999, "unknown"),
        (unit(active_state="activating", sub_state="start"), None, "unknown"),
        (unit(active_state="inactive", load_state="not-found"), None, "unknown"),
    ],
)
def test_has_died(service, restarted, expected):
    assert has_died(answer(file(900), service), "app", restarted) == expected


@pytest.mark.parametrize(("ctime", "expected"), [(1510, "yes"), (1499.5, "unknown"), (1490, "no")])
def test_changed_since_allows_for_a_host_whose_clock_is_ahead(ctime, expected):
    given = answer(file(ctime))
    offset = given.offset(asked=NOW - 501, answered=NOW - 499)
    assert offset == Span(499, 501)
    assert changed_since(given, [CONF], 1000, offset) == expected


def test_no_answer_decides_nothing():
    given = read_answer({"failed": True})
    assert given == Answer()
    assert verdict(given, "app", [CONF]).state == has_died(given, "app") == "unknown"
    assert changed_since(given, [CONF], 1000, Span(0, 0)) == "unknown"
    assert not has_loaded(given, "app", [CONF])
    assert not has_loaded(answer(file(900)), "app", [])


@pytest.mark.parametrize(
    ("state", "reloads", "expected"),
    [
        (file(1500), [900, 1600], "fresh"),
        (file(1500), [1400], "stale"),
        (file(1500, mtime=5), [1400], "unknown"),
        (file(1500), [], "unknown"),
        ({"problem": "unreadable"}, [1600], "unknown"),
    ],
)
def test_systemd_itself_is_judged_by_its_last_daemon_reload(state, reloads, expected):
    assert verdict(answer(state, reloads=reloads, **{"init.scope": unit()}), "init.scope", [CONF]).state == expected
