"""What the `linear` strategy refuses, when it does, and what it delivers first."""

import re

import pytest
from harness import LINEAR, TRACE, change, handler, mark, play

pytestmark = pytest.mark.slow(every=4)

HARMLESS = play([mark("harmless")])
TYPO = play([change("Write config", "Restart app")], [handler("restart app")])
MISORDERED = [handler("start", vars={"belfry_after": "migrate"}), handler("migrate")]


def headlines(run):
    return re.findall(r"^(error|warning)\[([a-z-]+)\]", run.stderr, re.M)


@pytest.mark.parametrize("callbacks", [(), (TRACE,)], ids=["alone", "traced"])
def test_every_play_is_checked_before_the_first_task(project, callbacks):
    cycle = [handler("a", vars={"belfry_after": "b"}), handler("b", vars={"belfry_after": "a"})]
    project.write("more.yml", [play([change("Both", ["a", "b"])], cycle)])
    project.site(
        HARMLESS,
        TYPO,
        play([change("Upgrade", ["migrate", "start"])], MISORDERED),
        play([change("Hurry", "a", vars={"belfry_timing": "soon"})], [handler("a", vars={"belfry_afer": "b"})]),
        {"import_playbook": "more.yml"},
    )
    run = project.run(strategy=LINEAR, callbacks=callbacks)
    assert (run.rc, "TASK [" in run.stdout, run.stdout.count("PLAY [")) == (2, False, 1)
    rules = ["unknown-handler", "order-violation", "bad-declaration", "bad-declaration", "order-cycle"]
    assert headlines(run) == [("error", rule) for rule in rules]
    assert re.search(r"site.yml:11 +Write config\n.*site.yml:17 +restart app\n +help: .*case", run.stderr)
    assert re.search(r"site.yml:\d+ +start\n.*site.yml:\d+ +migrate\n", run.stderr)
    assert "`a` -> `b` -> `a`" in run.stderr
    assert "did you mean `belfry_after`" in run.stderr
    assert ("HANDLER RECAP" in run.output) == bool(callbacks)
    assert not (project.scratch / "home" / "belfry").exists()


def test_the_trace_alone_shows_the_same_finding_and_refuses_nothing(project):
    project.site(play([change("Upgrade", ["migrate", "start"])], MISORDERED))
    run = project.run()
    assert (run.rc, run.timeline(), headlines(run)) == (0, ["start", "migrate"], [("error", "order-violation")])


def test_a_task_that_the_run_may_not_reach_only_warns(project):
    project.site(
        play([change("Guarded", "nothing", when="1 > 2"), change("Tagged", "nothing", tags="extra"), mark("one")]),
        play([change("No host", "nothing")], hosts="absent"),
        play([change("Limited", "nothing")], hosts="h2"),
        play([{"block": [mark("two")], "rescue": [change("Rescue", "nothing")]}]),
    )
    run = project.run("--skip-tags", "extra", "--limit", "h1", strategy=LINEAR)
    assert (run.rc, run.timeline()) == (0, ["@one", "@two"])
    assert headlines(run) == [("warning", "unknown-handler")] * 5


@pytest.mark.parametrize(
    "include", [{"include_tasks": "{{ part }}.yml"}, {"include_role": {"name": "{{ part }}"}}], ids=["tasks", "role"]
)
def test_a_refusal_at_an_include_delivers_what_is_pending(project, include):
    for name in ("part.yml", "roles/part/tasks/main.yml"):
        project.write(name, [mark("included"), change("Typo", "restrat")])
    guarded = {"block": [include, mark("next")], "always": [mark("clean-up")]}
    project.site(play([change("Change", "restart"), guarded, mark("last")], [handler("restart")]), HARMLESS)
    project.write("group_vars/all.yml", {"part": "part"})
    run = project.run(strategy=LINEAR)
    assert (run.rc, headlines(run)) == (2, [("error", "unknown-handler")])
    assert run.timeline("h1") == run.timeline("h2") == ["@clean-up", "restart"]
    assert run.outcomes() == [("restart", "ran", None)]


def test_a_refusal_holds_back_only_the_handlers_whose_order_is_the_fault(project):
    project.write("roles/late/handlers/main.yml", MISORDERED)
    tasks = [change("Change", "other"), {"include_role": {"name": "{{ part }}"}}]
    tasks += [change("Upgrade", "{{ steps }}")]
    project.write("group_vars/all.yml", {"steps": ["migrate", "start"]})
    project.site(play(tasks, [handler("other")], vars={"part": "late"}), HARMLESS)
    run = project.run(strategy=LINEAR)
    assert (run.rc, run.timeline("h1"), run.timeline("h2")) == (2, ["other"], ["other"])
    assert run.findings[-1] == ("order-violation", "error")
    assert {each["handler"] for each in run.of("outcome", status="lost")} == {"start", "migrate"}


def test_a_refusal_ends_the_batches_too(project):
    project.site(play([change("Change", "restart"), change("Typo", "{{ 'restrat' }}")], [handler("restart")], serial=1))
    run = project.run(strategy=LINEAR, callbacks=())
    assert (run.rc, run.timeline("h1"), run.timeline("h2")) == (2, ["restart"], [])


@pytest.mark.parametrize(
    ("variables", "options", "rc"),
    [
        ({}, {"fail_on": "never"}, 0),
        ({"belfry_fail_on": "never"}, {}, 0),
        ({"belfry_fail_on": "error"}, {"fail_on": "never"}, 2),
        ({"belfry_ignore": ["order-violation"]}, {}, 0),
    ],
    ids=str,
)
def test_fail_on_and_ignore(project, variables, options, rc):
    project.site(play([change("Upgrade", ["migrate", "start"])], MISORDERED, vars=variables))
    run = project.run(strategy=LINEAR, **options)
    assert (run.rc, run.timeline()) == (rc, [] if rc else ["start", "migrate"])


def test_a_wrong_option_is_named_with_its_file(project):
    project.write("ansible.cfg", f"[defaults]\nstrategy = {LINEAR}\n[belfry]\nfail_on = warn\n")
    project.site(HARMLESS)
    run = project.run(callbacks=())
    assert (run.rc, run.timeline()) == (2, [])
    assert f"`fail_on` is `warn` in {project.path}/ansible.cfg" in run.stderr


def test_fail_on_warning_refuses_a_warning_ahead(project):
    project.site(HARMLESS, play([change("Idle", "restart", changed_when=False)], [handler("restart")]))
    run = project.run(strategy=LINEAR, fail_on="warning")
    assert (run.rc, run.timeline(), headlines(run)) == (2, [], [("warning", "never-fires")])


@pytest.mark.parametrize("ending", ["end_play", "end_host", "end_batch"])
def test_fail_on_warning_fails_a_run_that_lost_a_handler(project, ending):
    project.site(play([change("Change", "restart"), {"meta": ending}], [handler("restart")]), HARMLESS)
    run = project.run(strategy=LINEAR, callbacks=(), fail_on="warning")
    assert (run.rc, run.timeline(), headlines(run)) == (2, [], [("warning", "lost-handler")])


def test_a_play_that_pins_another_strategy_is_checked_from_the_first_of_ours(project):
    project.site(HARMLESS, {**TYPO, "strategy": "free"})
    run = project.run(strategy=LINEAR, callbacks=())
    assert (run.rc, run.timeline()) == (2, [])


def test_a_core_that_lacks_a_hook_is_named_before_any_task(project):
    # The real core, less one method, as a later release might be.
    project.write(
        "callback_plugins/later_core.py",
        """
        from ansible.executor.play_iterator import PlayIterator
        from ansible.plugins.callback import CallbackBase

        class CallbackModule(CallbackBase):
            CALLBACK_VERSION, CALLBACK_TYPE, CALLBACK_NAME = 2.0, "aggregate", "later_core"

            def v2_playbook_on_start(self, playbook):
                del PlayIterator.add_notification
        """,
    )
    project.site(HARMLESS)
    run = project.run(strategy=LINEAR)
    assert (run.rc, run.timeline()) == (2, [])
    assert "lacks PlayIterator.add_notification" in run.stderr


def test_a_vars_file_behind_a_lookup_causes_no_false_refusal(project):
    project.write("real.yml", {"service": "nginx"})
    variables = {"service": "default", "belfry_ignore": "never-fires"}
    tasks = [change("Change", "restart nginx"), change("Idle", "restart nginx", changed_when=False)]
    files = ["{{ lookup('env', 'STAGE') }}.yml"]
    project.site(play(tasks, [handler("restart {{ service }}")], vars=variables, vars_files=files))
    run = project.run(strategy=LINEAR, env={"STAGE": "real"})
    assert (run.rc, run.timeline(), headlines(run)) == (0, ["restart nginx"], [])
