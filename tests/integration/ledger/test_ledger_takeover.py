"""An `include_role` can take a handler's name over. It does not take over a change that is already lost."""

import json

import pytest
from harness import LINEAR, handler, play
from steps import FIRST, breakdown, edit, flush, on

pytestmark = pytest.mark.slow(every=12)

LOOP = edit("write", "restart", loop=[1, 2], failed_when=f"{FIRST} and item == 2 and {on('h1')}")
STEPS = {
    "loop": LOOP,
    "rescued": {"block": [LOOP], "rescue": [{"meta": "noop"}]},
    "notify": edit("again", "restart"),
    "other": edit("other", "other"),
    "fail": breakdown(on("h1")),
    "include": {"include_role": {"name": "app"}},
    "flush": flush(),
    "skipped-flush": {"block": [LOOP, flush()], "rescue": [{"meta": "noop"}]},
}
# The sections of a play, what runs on h1, and whose `restart` it is then owed.
ON_ONE_HOST = {
    "rescued include": ([], ["play"]),
    "rescued flush include notify": (["app"], ["play"]),
    "skipped-flush include notify": (["app"], ["play"]),
    "rescued | include notify": (["app"], ["play"]),
    "include rescued flush include notify": (["app"], []),
    "include rescued flush include": ([], ["app"]),
}
# Here h1 stops, and h2 goes on.
BESIDE_ANOTHER = {
    "loop flush include": "play",
    "notify fail flush include": "play",
    "notify fail | include": "play",
    "notify include fail": "app",
}


def restart(owner):
    return handler(owner) | {"name": "restart"}


def write_site(project, sections, handlers=None):
    *before, tasks = ([STEPS[step] for step in section.split()] for section in sections.split("|"))
    project.write("roles/app/handlers/main.yml", [restart("app")])
    project.write("roles/app/tasks/main.yml", [{"debug": {}}])
    handlers = [handler("other"), restart("play")] if handlers is None else handlers
    project.site(play(tasks, handlers, pre_tasks=before[0] if before else []))


def check_two_runs(ledger, ran, owed, **settings):
    first = ledger.first(fail_on="never", **settings)
    traced = [each["role"] or "play" for each in first.of("outcome", status="lost")]
    terms = (json.loads(text) for (text,) in ledger.sql("SELECT terms FROM belfry_debts"))
    assert (first.timeline("h1"), traced, [each["handler"]["role"] or "play" for each in terms]) == (ran, owed, owed)
    assert (ledger.run(fail_on="never", **settings).timeline("h1"), ledger.owed()) == (owed, set())


@pytest.mark.parametrize("strategy", ["linear", LINEAR])
@pytest.mark.parametrize("sections", ON_ONE_HOST)
def test_a_failed_loop(project, sqlite, sections, strategy):
    write_site(project, sections)
    check_two_runs(sqlite, *ON_ONE_HOST[sections], inventory="h1,", strategy=strategy)


@pytest.mark.parametrize("strategy", ["linear", LINEAR])
@pytest.mark.parametrize("sections", BESIDE_ANOTHER)
def test_a_host_that_has_stopped(project, sqlite, sections, strategy):
    write_site(project, sections)
    check_two_runs(sqlite, [], [BESIDE_ANOTHER[sections]], inventory="h1,h2,", strategy=strategy)


@pytest.mark.parametrize("strategy", ["free", "belfry.handlers.free"])
def test_a_host_that_stops_behind_the_others(project, sqlite, strategy):
    def wait(host, file):
        return {"raw": f"until test -e {file}; do sleep 0.05; done", "when": on(host)}

    write_site(project, "include")
    passed = {"raw": "touch passed"}
    stopped = {"block": [STEPS["fail"]], "always": [{"raw": "touch {{ inventory_hostname }}.stopped"}]}
    tasks = [STEPS["notify"], wait("h1", "passed"), stopped, flush(), passed, wait("h2", "h1.stopped")]
    project.site(play([*tasks, STEPS["include"]], [restart("play")]))
    check_two_runs(sqlite, [], ["play"], inventory="h1,h2,", strategy=strategy)


def test_a_failed_loop_whose_name_nothing_answers_yet_is_reported(project, sqlite):
    write_site(project, "rescued include", handlers=[])
    sqlite.first(inventory="h1,")
    assert (sqlite.run(inventory="h1,").timeline(), sqlite.owed()) == ([], {"h1 restart"})


def test_a_failed_loop_in_a_handler(project, sqlite):
    write_site(project, "other flush include", [LOOP | {"name": "other", "ignore_errors": True}, restart("play")])
    first = sqlite.first(inventory="h1,")
    assert [each["role"] for each in first.of("outcome", status="lost")] == [None]


def test_a_debt_that_follows_its_name_still_waits_for_the_check_that_failed(project, sqlite):
    write_site(project, "include")
    check = {"name": "check", "fail": {}, "when": ["written is changed", on("h1")]}
    project.site(play([edit("write", "restart", register="written"), STEPS["include"], check], [restart("play")]))
    sqlite.first(inventory="h1,h2,")
    assert (sqlite.run(inventory="h1,h2,").timeline("h1"), len(sqlite.owed())) == ([], 1)


def test_a_name_taken_over_in_the_middle_of_a_loop_leaves_no_debt(project, sqlite):
    project.write("roles/late/handlers/main.yml", [{"name": "restart", "debug": {"msg": "RAN late"}}])
    project.write("roles/late/tasks/main.yml", [{"raw": "touch loaded"}])
    steps = ["true", "touch looping; until test -e loaded; do sleep 0.05; done"]
    tasks = [
        {"name": "write", "raw": "{{ item }}", "loop": steps, "notify": "restart", "when": on("h1")},
        {"raw": "until test -e looping; do sleep 0.05; done; sleep 0.2", "when": on("h2")},
        {"include_role": {"name": "late"}, "when": on("h2")},
    ]
    project.site(play(tasks, [handler("restart")], strategy="free"))
    assert (sqlite.run().timeline("h1"), sqlite.owed()) == (["late"], set())
