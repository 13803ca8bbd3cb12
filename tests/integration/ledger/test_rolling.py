"""`belfry_serial` within one run."""

import pytest
from harness import LEDGER, LINEAR, TRACE, change, handler, mark, play
from rolls import HOSTS, batches, rolling_play, sequence, steps
from steps import flush, on

pytestmark = pytest.mark.slow(every=6)

FREE, PINNED = "belfry.handlers.free", "belfry.handlers.host_pinned"


def roll(project, *args, strategy=LINEAR, inventory=HOSTS, **settings):
    return project.run("-e", "first=1", *args, strategy=strategy, inventory=inventory, **settings)


def lost(run):
    return {(e["host"], e["handler"]): e["reason"] for e in run.of("outcome", status="lost")}


@pytest.mark.parametrize("order", ["defined", "sorted", "notified"])
def test_only_the_notified_hosts_roll_with_a_canary_first(project, order):
    tasks = [
        change("ask", "restart", when=on("h3")),
        change("write", ["app", "other"], when="inventory_hostname != 'h2'"),
    ]
    handlers = [*sequence([1, "40%"], delegate_to="localhost"), handler("other")]
    project.site(play(tasks, handlers, post_tasks=[mark("after")]))
    run = roll(project, inventory="h1,h2,h3,h4,h5,h6,", order=order)
    assert (run.rc, batches(run)) == (0, ["h1", "h3 h4", "h5 h6"]), run
    assert (run.timeline("h3"), run.timeline("h2")) == (["drain", "restart", "undrain", "other", "@after"], ["@after"])
    assert "rolling: [h3, h4] `app`, batch 2" in run.stdout
    assert "rolled `app`: 5 hosts in 3 batches" in run.recap


@pytest.mark.parametrize("strategy", [FREE, PINNED])
def test_hosts_that_go_at_their_own_pace_still_take_turns(project, strategy):
    project.site(rolling_play(2))
    run = roll(project, "-f", "3", strategy=strategy, inventory="h1,h2,h3,h4,h5,")
    sizes = [len(batch.split()) for batch in batches(run)]
    assert (run.rc, sum(sizes), max(sizes) <= 2) == (0, 5, True), run


@pytest.mark.parametrize("strategy", [LINEAR, FREE])
def test_an_include_a_block_and_a_chain_roll(project, strategy):
    project.write("steps.yml", [handler("in"), handler("out")])
    block = [handler("drain", changed_when=True, notify="undrain"), handler("undrain")]
    handlers = [
        {"name": "all in one", "include_tasks": "steps.yml", "vars": {"belfry_serial": 1}},
        {"block": block, "vars": {"belfry_serial": "{{ size }}"}},
    ]
    project.site(play([change("write", ["all in one", "drain"])], handlers, vars={"size": 1}, force_handlers=True))
    run = roll(project, strategy=strategy, inventory="h1,h2,h3,")
    assert sorted(batches(run, "in", "out")) == sorted(batches(run)) == ["h1", "h2", "h3"], run
    assert (run.rc, run.findings) == (0, [])


def test_run_once_means_once_for_each_batch(project):
    handlers = sequence(2)
    handlers[1] |= {"run_once": True, "debug": {"msg": "RAN for {{ belfry_batch | join('+') }}"}}
    project.site(play([change("write", "app")], handlers))
    run = roll(project)
    assert [step for step in steps(run) if "for" in step] == ["h1 for h1+h2", "h3 for h3+h4"], run
    assert (run.rc, batches(run), lost(run)) == (0, ["h1 h2", "h3 h4"], {})


def test_a_failure_halts_the_rollout_and_all_that_follows(project):
    handlers = [*sequence(1, on("h2")), handler("purge", listen="app"), handler("unrelated")]
    tasks = [change("write", "app"), change("edit", "unrelated")]
    project.site(play(tasks, handlers, post_tasks=[mark("after")], serial=4, name="first"), play([mark("later")]))
    run = roll(project, inventory=HOSTS + "h5,")
    assert run.rc == 2
    assert run.timeline("h1") == ["drain", "restart", "undrain", "purge", "unrelated"]
    assert (run.timeline("h3"), run.timeline("h5"), run.stdout.count("PLAY [")) == (["unrelated"], [], 1), run
    assert (lost(run)["h2", "undrain"], lost(run)["h4", "drain"]) == ("handler_failed", "rollout_halted")
    lines = [" ".join(line.split()) for line in run.recap.splitlines()]
    assert {"done h1", "never begun h3, h4"} < set(lines)
    assert any(line.startswith('FAILED h2, left at "restart" (site.yml:') for line in lines)
    assert project.tool("report", trace="../trace-1.jsonl", output="page.html").rc == 0
    page = (project.path / "page.html").read_text()
    assert (page.count('class="bar '), page.count("never begun")) == (2, 2)


@pytest.mark.parametrize("strategy", [LINEAR, FREE])
def test_an_unreachable_host_halts_it_too(project, strategy):
    handlers = sequence()
    handlers[1] = {**handlers[1], "raw": "true", "vars": {**handlers[1]["vars"], "ansible_connection": "ssh"}}
    del handlers[1]["debug"]
    ssh = project.write("ssh", "#!/bin/sh\nexit 255\n")
    ssh.chmod(0o755)
    project.site(play([change("write", "app")], handlers), play([mark("later")]))
    run = roll(project, strategy=strategy, env={"ANSIBLE_SSH_EXECUTABLE": str(ssh)})
    assert (run.rc != 0, len(steps(run))) == (True, 1), run
    assert list(lost(run).values()).count("rollout_halted") == 9


def test_the_rest_of_a_batch_finishes(project):
    project.site(rolling_play(2, on("h1")))
    run = roll(project)
    assert (run.rc, run.timeline("h2"), run.timeline("h3")) == (2, ["drain", "restart", "undrain"], []), run


def test_a_rescue_can_roll_its_own_host_back_but_no_other_is_begun(project):
    rescue = [{"set_fact": {"mended": True}}, change("roll back", "app"), flush()]
    block = {"block": [change("write", "app"), flush()], "rescue": rescue}
    project.site(play([block, mark("on")], sequence(1, f"{on('h2')} and mended is undefined"), serial=3))
    run = roll(project)
    assert (run.rc, run.timeline("h3"), run.timeline("h4")) == (2, ["@on"], ["@on"]), run
    assert [step for step in steps(run) if "h2" in step] == [
        *("h2 drain", "h2 restart", "h2 drain", "h2 restart", "h2 undrain", "h2 on")
    ]
    assert lost(run)["h4", "restart"] == "rollout_halted"


def test_a_rescued_host_is_not_undrained_unasked(project):
    block = {"block": [change("write", "app"), flush()], "rescue": [mark("rescue")]}
    project.site(play([block], sequence(1, on("h1"))))
    run = roll(project)
    assert (run.rc, steps(run)) == (2, ["h1 drain", "h1 restart", "h1 rescue"]), run


def _disagreeing():
    return [*sequence(1)[:2], sequence(2)[2]]


@pytest.mark.parametrize(
    ("handlers", "more", "said"),
    [
        (sequence("25 hosts"), {}, "`belfry_serial` has a wrong value, `25 hosts`"),
        (sequence("{{ from_the_inventory }}"), {}, "cannot be rendered"),
        (_disagreeing(), {}, "disagree on `belfry_serial`: 1 and 2"),
        ([sequence()[0], handler("stranger"), *sequence()[1:]], {}, "`stranger` stands in the middle"),
        ([handler("app")], {"vars": {"belfry_serial": 1}}, "`belfry_serial` does nothing on"),
        (sequence(), {"strategy": "linear"}, "the strategy `linear` cannot roll"),
    ],
    ids=["size", "template", "disagreement", "stranger", "misplaced", "pinned"],
)
def test_what_cannot_roll_is_refused_before_any_change(project, handlers, more, said):
    project.site(play([mark("earlier")]), play([change("write", "app")], handlers, **more))
    run = roll(project, fail_on="never")
    assert (run.rc, "TASK" in run.stdout, said in " ".join(run.stderr.split())) == (2, False, True), run


def test_a_stock_strategy_is_refused_by_either_callback_and_reported_by_check(project):
    project.site(rolling_play())
    refused = roll(project, strategy=None, callbacks=(LEDGER,))
    assert (refused.rc, "TASK" in refused.stdout) == (2, False), refused
    traced = roll(project, strategy=None)
    assert (traced.rc, "TASK" in traced.stdout) == (2, False), traced
    assert [finding["rule"] for finding in project.check()[1]["findings"]] == ["inert-declaration"]


@pytest.mark.parametrize(("strategy", "size"), [(None, 1), (LINEAR, 0)])
def test_a_handler_that_an_include_brings_too_late_does_not_run_at_all(project, strategy, size):
    project.write("roles/app/handlers/main.yml", sequence(size))
    project.write("roles/app/tasks/main.yml", [change("write", "app")])
    project.site(play([{"set_fact": {"which": "app"}}, {"include_role": {"name": "{{ which }}"}}]))
    run = roll(project, strategy=strategy, callbacks=(TRACE, LEDGER), fail_on="never")
    assert (run.rc, steps(run)) == (2, []), run


def test_the_inventory_can_give_the_size_but_is_no_place_for_the_declaration(project):
    project.site(rolling_play("{{ size | default('100%') }}"))
    project.write("group_vars/all.yml", {"size": 2})
    assert batches(roll(project)) == ["h1 h2", "h3 h4"]
    project.write("host_vars/h3.yml", {"size": 1})
    assert roll(project).rc == 2
    project.write("host_vars/h3.yml", {"belfry_serial": 1})
    assert "or in the inventory" in " ".join(roll(project).stderr.split())
