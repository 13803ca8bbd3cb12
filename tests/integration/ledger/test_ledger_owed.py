"""What becomes a debt, and what is only in doubt."""

import re
import signal

import pytest
from harness import LEDGER, LINEAR, change, handler, mark, play, wait_for
from steps import FIRST, breakdown, edit, gate, inventory, on, reach, release, timelines

pytestmark = pytest.mark.slow(every=8)

# The connection fails before any network is touched.
CUT_OFF = {"ansible_connection": "ssh", "ansible_ssh_executable": "./ssh", "ansible_ssh_retries": 0}


def failing_ssh(project):
    project.write("ssh", '#!/bin/sh\necho "connect to host: Connection refused" >&2\nexit 255\n').chmod(0o755)


def test_every_lost_or_failed_handler_is_owed_and_delivered_once(project, ledger):
    failing_ssh(project)
    hosts = ["fine", "failed", "ended", "unreachable", "handler_failed", "unchanged", "skipped"]
    project.site(
        play(
            [
                edit("write", ["b", "a"], changed_when=[FIRST, f"not {on('unchanged')}"]),
                edit("write more", "b", changed_when=[FIRST, f"not {on('unchanged')}"]),
                breakdown(on("failed", "unchanged")),
                {"meta": "end_host", "when": [FIRST, on("ended")]},
                {"raw": "true", "vars": CUT_OFF, "when": [FIRST, on("unreachable")]},
                mark("last task"),
            ],
            [
                handler("a", failed_when=[FIRST, on("handler_failed")], when=f"not {on('skipped')}"),
                handler("b"),
                handler("unrelated"),
            ],
            post_tasks=[mark("post")],
        )
    )
    losers = ["failed", "ended", "unreachable", "handler_failed"]
    first = ledger.first(inventory=inventory(hosts))
    assert ledger.owed() == {f"{host} {name}" for host in losers for name in "ab"}
    assert "0 delivered from earlier runs, 8 still owed" in first.recap

    second = ledger.run(inventory=inventory(hosts))
    assert timelines(second, hosts) == {
        host: ["@last task", *(["a", "b"] if host in losers else []), "@post"] for host in hosts
    }
    assert second.output.index("HANDLERS OWED FROM EARLIER RUNS") < second.output.index("PLAY [")
    assert "8 delivered from earlier runs, 0 still owed" in second.recap
    assert len(second.of("outcome", status="ran")) == 8
    assert ledger.owed() == set()


def test_a_limited_run_says_that_it_counts_only_its_hosts(project, sqlite):
    project.site(play([edit("write", "a"), breakdown()], [handler("a")]))
    assert "--limit are not counted" not in sqlite.first(inventory="h1,h2").recap
    limited = sqlite.run("--limit", "h1", inventory="h1,h2")
    assert "0 still owed; hosts outside --limit are not counted" in " ".join(limited.recap.split())
    assert sqlite.owed() == {"h2 a"}


def test_a_changed_item_of_a_failed_loop_is_owed(project, sqlite):
    loop = edit("write", "restart {{ item }}", loop=["a", "b"], failed_when=[FIRST, "item == 'b'"])
    project.site(play([loop], [handler("restart a"), handler("restart b")]))
    sqlite.first(inventory="h1,")
    assert sqlite.run(inventory="h1,").timeline() == ["restart a"]


def test_a_dropped_connection_leaves_a_doubt_whatever_its_message(project, ledger):
    failing_ssh(project)
    cut_off = {**CUT_OFF, "ansible_connection": f"{{{{ 'ssh' if {FIRST} else 'local' }}}}"}
    project.site(
        play(
            [
                {"raw": "true", "when": on("h1")},
                {"name": "write", "raw": "true", "changed_when": False, "notify": "never", "when": False},
                {"name": "write", "raw": "true", "changed_when": FIRST, "notify": "restart", "vars": cut_off},
            ],
            [handler("restart"), handler("never")],
        )
    )
    assert 'in doubt: "write" started and never reported' in ledger.first().recap
    assert ledger.owed() == {"h1 restart?", "h2 restart?"}
    cautious = ledger.run()
    assert cautious.timeline() == []
    assert "so it may not have changed the host" in cautious.recap
    second = ledger.run(replay_in_doubt="true")
    assert (second.timeline("h1"), second.timeline("h2"), ledger.owed()) == (["restart"], ["restart"], set())
    assert "in doubt" in second.recap


@pytest.mark.parametrize("notify", ["restart", "{{ 'rest' ~ 'art' }}"], ids=["literal", "template"])
def test_only_the_task_in_flight_is_in_doubt_after_a_kill(project, sqlite, notify):
    project.site(
        play(
            [
                edit("unchanged", "other", changed_when="1 == 2"),
                edit("skipped", "other", when="1 == 2"),
                edit("failed", "other", failed_when=True, ignore_errors=True),
                gate("write", notify=notify, changed_when=FIRST),
                edit("not reached", "other"),
            ],
            [handler("restart"), handler("other")],
        )
    )
    process = sqlite.start("-e", "first=1", inventory="h1,")
    reach(project, "write")
    process.send_signal(signal.SIGKILL)
    process.wait()
    assert sqlite.owed() == {f"h1 {notify}?"}
    assert (sqlite.run(inventory="h1,", replay_in_doubt="true").timeline(), sqlite.owed()) == (["restart"], set())


@pytest.mark.parametrize("forks", [2, 20], ids=["waiting for a fork", "waiting for results"])
def test_a_result_that_was_shown_is_recorded_while_other_hosts_are_at_work(project, sqlite, forks):
    quick, stuck = ["h1", "h2", "h3", "h4"], ["h5", "h6", "h7"]
    work = f"{{{{ 'touch write.reached; sleep 60' if {on(*stuck)} else 'true' }}}}"
    project.site(play([{"name": "write", "raw": work, "notify": "restart"}], [handler("restart")]))
    process = sqlite.start(f"--forks={forks}", inventory=inventory(quick + stuck), strategy=LINEAR)
    reach(project, "write")

    def all_shown_are_certain():
        shown = re.findall(r"changed: \[(\w+)\]", process.outputs[0].read_text())
        return len(shown) >= 2 and {f"{host} restart" for host in shown} <= sqlite.owed()

    wait_for(lambda: {"h5 restart?", "h6 restart?"} <= sqlite.owed() and all_shown_are_certain(), seconds=30)
    process.kill()
    assert sqlite.owed().isdisjoint(f"{host} restart" for host in stuck)


def test_the_doubt_of_a_run_that_is_still_going_is_left_alone(project, ledger):
    project.site(play([gate("write", notify="restart", changed_when=FIRST)], [handler("restart")]))
    process = ledger.start("-e", "first=1", inventory="h1,")
    reach(project, "write")
    assert (ledger.run(inventory="h1,").timeline(), ledger.owed()) == ([], {"h1 restart?"})
    release(project, "write")
    assert (ledger.finish(process).timeline(), ledger.owed()) == (["restart"], set())


def test_a_kill_leaves_no_doubt_of_a_template_that_names_no_handler(project, sqlite):
    project.site(play([gate("write", notify="restart {{ inventory_hostname }}", changed_when=FIRST)], [handler("x")]))
    process = sqlite.start("-e", "first=1", inventory="h1,")
    reach(project, "write")
    process.kill()
    process.wait()
    assert len(sqlite.owed()) == 1
    assert (sqlite.run(inventory="h1,").timeline(), sqlite.owed()) == ([], set())


def test_a_worker_that_outlives_its_run_does_not_hide_the_doubt(project, ledger):
    project.site(play([gate("write", notify="restart", changed_when=FIRST)], [handler("restart")]))
    process = ledger.start("-e", "first=1", inventory="h1,")
    reach(project, "write")
    process.kill()
    process.wait()
    assert (ledger.run(inventory="h1,", replay_in_doubt="true").timeline(), ledger.owed()) == (["restart"], set())


@pytest.mark.parametrize("strategy", ["linear", LINEAR])
def test_a_change_whose_notify_was_misspelt_is_delivered_once_the_spelling_is_fixed(project, sqlite, strategy):
    project.site(play([edit("write", "Restart", when=FIRST)], [handler("restart")]))
    assert sqlite.first(inventory="h1,", strategy=strategy).rc != 0
    project.site(play([edit("write", "Restart")], [handler("restart")]))
    assert (sqlite.run(inventory="h1,").timeline(), len(sqlite.owed())) == ([], 1)
    project.site(play([edit("write", "restart")], [handler("restart")]))
    # Stock Ansible stops before it reports the task, so there the change is only a doubt.
    fixed = sqlite.run(inventory="h1,", replay_in_doubt=str(strategy != LINEAR))
    assert (fixed.timeline(), sqlite.owed()) == (["restart"], set())


@pytest.mark.parametrize("more", [{}, {"loop": [1, 2], "failed_when": f"{FIRST} and item == 2"}], ids=["task", "loop"])
def test_a_misspelt_name_keeps_back_the_one_beside_it(project, sqlite, more):
    handlers = [handler("reload web"), handler("reload db")]
    project.site(play([edit("write", ["reload web", "reload dbb"], **more)], handlers))
    sqlite.first(inventory="h1,")
    settings = {"inventory": "h1,", "replay_in_doubt": str(not more)}
    second = sqlite.run(**settings)
    assert (second.timeline(), {each.rstrip("?") for each in sqlite.owed()}) == ([], {"h1 reload web", "h1 reload dbb"})
    assert "no handler answers its `notify`" in second.stdout
    project.site(play([edit("write", ["reload web", "reload db"], **more)], handlers))
    assert ("reload db" in sqlite.run(**settings).timeline(), sqlite.owed()) == (True, set())


def test_a_missing_handler_that_is_only_a_warning_leaves_no_debt(project, sqlite):
    project.site(play([edit("write", ["nothing", "restart"])], [handler("restart")]))
    run = sqlite.first(env={"ANSIBLE_ERROR_ON_MISSING_HANDLER": "false"})
    assert (run.timeline(), sqlite.owed()) == (["restart"], set())


def test_a_ring_of_handlers_is_only_reported(project, sqlite):
    ring = [handler("a", changed_when=True, notify="b"), handler("b", changed_when=True, notify="a")]
    project.site(play([edit("write", "a"), breakdown()], ring))
    sqlite.first(inventory="h1,")
    second = sqlite.run(inventory="h1,", callbacks=(LEDGER,))
    assert (second.timeline(), sqlite.owed()) == ([], {"h1 a"})
    assert "it notifies itself" in second.recap


def test_check_mode_settles_nothing_and_records_only_real_changes(project, ledger):
    tasks = [change("simulated", "a"), edit("real", "b", check_mode=False)]
    project.site(play(tasks, [handler("a"), handler("b")]))
    ledger.first("--check", inventory="h1,")
    assert ledger.owed() == {"h1 b"}

    project.site(play(tasks, [handler("a"), handler("b", check_mode=False)]))
    checked = ledger.first("--check", inventory="h1,")
    assert (checked.timeline(), ledger.owed()) == (["a", "b"], {"h1 b"})
    assert "<- owed since" in checked.recap


def test_no_secret_reaches_the_ledger(project, sqlite):
    task = edit("write", "{{ secret }}", no_log=True)
    project.site(play([task, breakdown()], [handler("restart", listen="s3cret")], vars={"secret": "s3cret"}))
    sqlite.first(inventory="h1,")
    assert "s3cret" not in str(sqlite.sql("SELECT * FROM belfry_debts"))
    assert sqlite.run(inventory="h1,").timeline() == ["restart"]


@pytest.mark.parametrize("dry", [[True, False], [False, True]])
def test_a_real_item_is_owed_beside_a_simulated_one(project, sqlite, dry):
    project.site(play([edit("write", "restart", loop=dry, check_mode="{{ item }}"), breakdown()], [handler("restart")]))
    run = sqlite.first(inventory="h1,")
    assert (sqlite.owed(), "nothing really changed" in run.output) == ({"h1 restart"}, False)
