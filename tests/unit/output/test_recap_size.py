"""The recap stays about one screen, however many hosts and stories there are."""

from ansible_collections.belfry.handlers.plugins.plugin_utils._model.events import Outcome
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.records import Handler, Place, Step
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.results import Cause, Notification
from ansible_collections.belfry.handlers.plugins.plugin_utils._output.recap import Recap

HOSTS = [f"web{number}" for number in range(1, 501)]
TASKS = [Step(f"t{n}", f"Task {n}", "copy", Place("site.yml", n)) for n in range(100)]
HANDLERS = [Handler(f"h{n}", f"restart {n}", "service", Place("handlers.yml", n)) for n in range(40)]


def ran(host, handler, task):
    return Outcome(host, handler, "ran", None, [Notification(task, handler.name, handler.name)])


def lost(host, handler, task):
    notifications = [Notification(TASKS[0], handler.name, handler.name)]
    return Outcome(host, handler, "lost", "host_failed", notifications, cause=Cause("host_failed", task))


def recap_of(outcomes, verbose=False):
    recap = Recap(verbose)
    for outcome in outcomes:
        recap.hear(outcome)
    return [line.text for line in recap.lines()]


def test_hosts_with_one_story_share_a_line():
    lines = recap_of([*(ran(host, HANDLERS[0], TASKS[0]) for host in HOSTS[1:]), lost("web1", HANDLERS[0], TASKS[7])])
    assert [" ".join(line.split()) for line in lines[::2]] == [
        'LOST restart 0 web1 host failed at "Task 7" (site.yml:7)',
        "ran restart 0 499 hosts (web2, web3, ...) <- Task 0",
    ]


def many_stories():
    for number, host in enumerate(HOSTS):
        for handler in HANDLERS:
            yield (lost if number % 5 == 4 else ran)(host, handler, TASKS[number % len(TASKS)])


def test_many_stories_fit_a_screen_and_say_what_is_left_out():
    lines = recap_of(many_stories())
    assert len(lines) <= 24
    assert lines[0].startswith("LOST  restart 0  100 hosts")
    assert lines[0].endswith("(and 19 other causes)")
    assert lines[-1] == "... and more lines (30 LOST, 32 ran); -v shows them all"


def test_verbose_leaves_nothing_out():
    rows = [line for line in recap_of(many_stories(), verbose=True) if not line.startswith("  to do")]
    assert len(rows) == len(HANDLERS) * len(TASKS)
    assert sum(row.count("web") for row in rows) == len(HANDLERS) * len(HOSTS)


def test_the_line_of_a_failed_notifier_is_never_cut():
    cause = Cause("task_failed", TASKS[3])
    failed = [Outcome("db", each, "not_notified", "task_failed", [], cause=cause) for each in HANDLERS]
    lines = recap_of([*many_stories(), *failed])
    assert len(lines) <= 24
    assert all(each.name in lines[-2] for each in HANDLERS)
    assert '"Task 3" (site.yml:3) failed' in lines[-2]


def test_the_tally_of_a_check_run_says_would():
    outcomes = [ran("web1", each, TASKS[0]) for each in HANDLERS]
    for outcome in outcomes:
        outcome.simulated = True
    assert "(22 would run)" in recap_of(outcomes)[-1]
