"""A batch size holds for all that a rollout sets off, however a host leaves it, and whenever the size is set."""

import pytest
from harness import LEDGER, LINEAR, TRACE, change, handler, mark, play
from rolls import batches, rolling_play, sequence, steps
from steps import FIRST, edit, flush, gate, on, reach

pytestmark = pytest.mark.slow(every=8)

FREE, HOSTS = "belfry.handlers.free", "h1,h2,h3,"


def roll(project, *args, strategy=LINEAR, **settings):
    return project.run("-e", "first=1", *args, strategy=strategy, inventory=HOSTS, **settings)


def restart(notify, size=1):
    return handler("restart", changed_when=True, notify=notify, vars={"belfry_serial": size})


@pytest.mark.parametrize("strategy", [LINEAR, FREE])
def test_what_it_notifies_runs_inside_the_batch(project, strategy):
    handlers = [
        restart("restarted"),
        handler("other"),
        handler("probe", listen="restarted", changed_when=True, notify="{{ last }}"),
        handler("health"),
    ]
    tasks = [
        {"set_fact": {"last": "health"}},
        change("write", ["restart", "other"], when=on("h1", "h2")),
        change("ask", "health", when=on("h2", "h3")),
    ]
    project.site(play(tasks, handlers))
    run = roll(project, strategy=strategy)
    assert (run.rc, sorted(batches(run, "restart", "health"))) == (0, ["h1", "h2"]), run
    assert (run.timeline("h2"), run.timeline("h3")) == (["restart", "other", "probe", "health"], ["health"])


def test_a_run_once_follower_runs_in_each_batch_and_once_for_the_other_hosts(project):
    tasks = [change("write", "restart", when=on("h1", "h2")), change("ask", "purge", when=on("h3"))]
    project.site(play(tasks, [restart("purge"), handler("purge", run_once=True)]))
    assert steps(roll(project)) == ["h1 restart", "h1 purge", "h2 restart", "h2 purge", "h3 purge"]


def test_a_failed_follower_halts_the_rollout_and_its_host_resumes_first(sqlite):
    sqlite.settings |= {"strategy": LINEAR, "inventory": HOSTS}
    handlers = [restart("health"), handler("health", failed_when=f"{on('h2')} and {FIRST}")]
    handlers[0] = {**handlers[0], "raw": "true"}
    del handlers[0]["debug"]
    sqlite.project.site(play([edit("write", "restart")], handlers, order="{{ order | default('sorted') }}"))
    assert (sqlite.first().rc, sqlite.owed()) == (2, {"h2 health", "h3 restart"})
    run = sqlite.run("-e", "order=reverse_sorted")
    assert (run.rc, steps(run), sqlite.owed()) == (0, ["h2 health", "h3 health"], set()), run
    assert "rolled `restart`: 2 hosts in 2 batches" in run.recap


def test_a_held_follower_does_not_let_every_host_go_unchecked(sqlite):
    sqlite.settings |= {"strategy": LINEAR, "inventory": HOSTS}
    sqlite.project.site(play([edit("write", "restart")], [restart("undrain"), handler("undrain")]))
    run = sqlite.first("-e", "belfry_hold=undrain")
    assert (steps(run), run.rc) in [([], 0), (["h1 restart"], 2)], run
    assert {"h2 restart", "h3 restart"} < sqlite.owed()


@pytest.mark.parametrize(
    ("handlers", "said"),
    [
        ([handler("health"), restart("health")], "not defined below it"),
        ([restart("health"), handler("health", vars={"belfry_serial": 2})], "disagree on `belfry_serial`"),
        ([restart("health"), handler("migrate", run_once=True), handler("health")], "cannot run in each batch"),
    ],
    ids=["backwards", "another size", "run_once between"],
)
def test_a_follower_that_cannot_run_inside_is_refused(project, handlers, said):
    project.site(play([change("write", "restart")], handlers))
    run = roll(project, fail_on="never")
    assert (run.rc, "TASK" in run.stdout, said in " ".join(run.stderr.split())) == (2, False, True), run


@pytest.mark.parametrize(
    ("meta", "strategy"),
    [("end_host", FREE), *((m, LINEAR) for m in ("end_host", "end_play", "end_batch", "refresh_inventory"))],
)
def test_a_host_that_leaves_early_halts_the_rollout(sqlite, meta, strategy):
    sqlite.settings |= {"strategy": strategy, "inventory": HOSTS}
    handlers = sequence()
    handlers[1] = {"name": "restart", "include_tasks": "leave.yml", "listen": "app", "vars": handlers[0]["vars"]}
    sqlite.project.write("leave.yml", [{"meta": meta}])
    sqlite.project.site(play([edit("write", "app")], handlers, serial=2), play([mark("later")]))
    run = sqlite.first()
    assert (run.rc, [step.split()[1] for step in steps(run)]) == (2, ["drain"]), run
    assert ({"h1 undrain", "h2 undrain"} < sqlite.owed(), "UNFINISHED" in run.recap) == (True, True), run


def test_an_unreachable_host_halts_it_even_if_that_is_ignored(project):
    handlers = sequence(ignore_unreachable=True, raw="true")
    handlers[1] = {**handlers[1], "vars": {**handlers[1]["vars"], "ansible_connection": "ssh"}}
    del handlers[1]["debug"]
    ssh = project.write("ssh", "#!/bin/sh\nexit 255\n")
    ssh.chmod(0o755)
    project.site(play([change("write", "app")], handlers))
    run = roll(project, env={"ANSIBLE_SSH_EXECUTABLE": str(ssh)})
    assert (run.rc, steps(run)) == (2, ["h1 drain"]), run


@pytest.mark.parametrize("ahead", [{}, {"size": False}], ids=["undefined", "false"])
def test_a_size_is_rendered_at_each_flush(project, ahead):
    tasks = [{"set_fact": {"size": 1}}, change("a", "app"), flush(), {"set_fact": {"size": 2}}, change("b", "app")]
    project.site(play(tasks, sequence("{{ size }}"), vars=ahead))
    run = roll(project)
    assert (run.rc, batches(run)) == (0, ["h1", "h2", "h3", "h1 h2", "h3"]), run


@pytest.mark.parametrize(
    ("task", "strategy", "said"),
    [
        ({"set_fact": {"size": 1}, "when": on("h2")}, LINEAR, "is 1 on h2 and false on h1"),
        ({"set_fact": {"size": "few"}}, LINEAR, "has a wrong value"),
        (change("ask", "resize"), LINEAR, "after the flush had begun"),
        ({"set_fact": {"size": 1}}, None, "cannot roll"),
    ],
    ids=["hosts disagree", "wrong", "set by a handler", "stock"],
)
def test_a_size_that_cannot_be_honoured_keeps_its_handlers_owed(sqlite, task, strategy, said):
    sqlite.settings |= {"strategy": strategy, "inventory": HOSTS}
    handlers = [{"name": "resize", "set_fact": {"size": 1}}, *sequence("{{ size }}")]
    sqlite.project.site(play([task, edit("write", "app")], handlers, vars={"size": False}))
    run = sqlite.first()
    assert (run.rc, steps(run), len(sqlite.owed()), said in " ".join(run.stderr.split())) == (2, [], 9, True), run


def test_with_trace_alone_a_late_handler_is_withheld(project):
    project.write("roles/app/handlers/main.yml", sequence())
    project.write("roles/app/tasks/main.yml", [change("write", "app")])
    project.site(play([{"set_fact": {"which": "app"}}, {"include_role": {"name": "{{ which }}"}}]))
    run = roll(project, strategy=None, callbacks=(TRACE,))
    assert (run.rc, steps(run), len(run.of("outcome", status="lost"))) == (2, [], 9), run


def test_a_size_on_a_step_that_could_not_be_read_ahead_stops_the_run(project):
    project.write("steps.yml", [handler("restart", vars={"belfry_serial": 1})])
    tasks = [{"set_fact": {"file": "steps.yml"}}, change("write", "app")]
    project.site(play(tasks, [{"name": "app", "include_tasks": "{{ file }}"}]))
    run = roll(project, callbacks=(LEDGER,), fail_on="never")
    assert (run.rc, steps(run)) == (2, []), run


def test_so_does_one_on_a_block_of_tasks(project):
    project.write("tasks.yml", [{"block": [change("write", "app")], "vars": {"belfry_serial": 1}}])
    project.site(play([{"set_fact": {"file": "tasks.yml"}}, {"include_tasks": "{{ file }}"}], [handler("app")]))
    run = roll(project, strategy=None)
    assert (run.rc, steps(run), "does nothing as a fact" in " ".join(run.stderr.split())) == (2, [], True), run


def test_a_run_stays_out_of_a_rollout_that_a_live_run_is_inside(ledger):
    ledger.settings |= {"strategy": LINEAR, "inventory": HOSTS}
    between = gate("wait", when=[on("h2"), "slow is defined"])
    ledger.project.site(rolling_play(pre_tasks=[between], serial=1))
    first = ledger.start("-e", "first=1 slow=1", "-l", "h1,h2")
    reach(ledger.project, "wait")
    try:
        second = ledger.first("-l", "h3")
    finally:
        first.kill()
        (ledger.project.path / "wait.open").touch()
        ledger.finish(first)
    assert (second.rc, steps(second), "has been inside this rollout since" in second.recap) == (2, [], True), second
    assert (batches(ledger.run("-l", "h3")), ledger.owed()) == (["h3"], set())
