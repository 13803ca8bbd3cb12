"""Probes within a run, against a stand-in `systemctl` whose units need the word "good" in their host's config."""

import os
import re
import subprocess
import time

import pytest
from harness import LEDGER, LINEAR, TRACE, handler, play, wait_for

# A unit's file has its state, and its mtime is the unit's last start.
SYSTEMCTL = """#!/bin/sh
cd "$STATE"; unit="$HOST.$2"
case $1 in
show)
    case $* in *--timestamp*) echo "$HOST probe" >> probes; [ -e mute ] && exit 1 ;; esac
    [ -e "$unit" ] || { echo LoadState=loaded; echo ActiveState=inactive; exit; }
    printf '%s\\n' "Id=$2.service" LoadState=loaded Type=simple "$(cat "$unit")" \\
        "InactiveExitTimestamp=$(date -u -r "$unit" '+%a %F %T.%6N UTC')" ;;
start | restart | reload)
    echo "$HOST $1 $2" >> log
    case $(cat "$HOST.conf") in
    *good*) printf 'ActiveState=active\\nSubState=running' ;;
    *loop*) printf 'ActiveState=activating\\nSubState=auto-restart' ;;
    *) printf 'ActiveState=failed\\nResult=exit-code' ;;
    esac > "$unit"
    if [ -e "$HOST.kills" ]; then printf 'ActiveState=failed\\nResult=signal' > "$(cat "$HOST.kills").$2"; fi ;;
stop) printf 'ActiveState=failed\\nResult=exit-code' > "$unit" ;;
esac
"""
CONFIG = "{{ state }}/{{ inventory_hostname }}.conf"
WRITE = {"name": "Write", "copy": {"content": "{{ text }}", "dest": CONFIG}, "notify": "restart"}
RESTART = {"name": "restart", "systemd": {"name": "{{ unit }}", "state": "restarted"}}
FAIL = {"name": "Fail", "fail": {}, "when": "broken is defined"}
RAN, LOADED = ("restart", "ran", None), ("restart", "skipped", "already_loaded")
DIED, NOT_RUNNING = ("restart", "died", None), ("restart", "failed", "not_running")


class Estate:
    def __init__(self, project):
        self.project, self.state = project, project.scratch / "state"
        self.state.mkdir()
        self.systemctl = project.write("bin/systemctl", SYSTEMCTL)
        self.systemctl.chmod(0o755)
        project.env |= {"PATH": f"{project.path}/bin{os.pathsep}{project.env['PATH']}", "STATE": str(self.state)}

    def site(self, tasks=(WRITE, FAIL), handlers=(RESTART,), **more):
        variables = {"state": str(self.state), "unit": "app", "text": "good"} | more.pop("vars", {})
        self.project.site(
            play(tasks, handlers, vars=variables, environment={"HOST": "{{ inventory_hostname }}"}) | more
        )

    def run(self, *args, rc=0, **settings):
        for name in ("log", "probes"):
            (self.state / name).unlink(missing_ok=True)
        run = self.project.run(*args, **{"callbacks": (TRACE, LEDGER), "inventory": "h1,", **settings})
        assert run.rc == rc, run
        return run

    def lose(self, *args, **settings):
        return self.run("-e", "broken=1", *args, rc=2, **settings)

    def by_hand(self, verb="restart", host="h1"):
        time.sleep(0.05)
        subprocess.run([self.systemctl, verb, "app"], env=self.project.env | {"HOST": host}, check=True)

    def lines(self, name="log"):
        path = self.state / name
        return path.read_text().splitlines() if path.exists() else []

    def ledger_bytes(self):
        return b"".join(path.read_bytes() for path in (self.project.scratch / "home/belfry").glob("ledger.db*"))


@pytest.fixture
def estate(project):
    return Estate(project)


def counts(run):
    return re.findall(r"^h\d +: (ok=.*\S)", run.stdout, re.M)


def drained_role(estate):
    for name in ("drain", "undrain"):
        estate.project.write(f"{name}.yml", [{"shell": f'echo {name} >> "$STATE/log"'}])
    settings = {"manager": "systemd", "verify": 0.5, "drain": "drain.yml", "undrain": "undrain.yml"}
    role = {"role": "belfry.handlers.service", "belfry_service": "app"}
    return role | {f"belfry_service_{name}": value for name, value in settings.items()}


def on_demand(estate, rc):
    run = estate.project.command("deliver", "site.yml", "-i", "h1,", "-c", "local", "--run", "restart")
    assert run.rc == rc, run
    return run


@pytest.mark.slow
def test_a_sequence_that_fails_on_demand_is_finished_once_its_service_is_up(estate):
    together = {"vars": {"belfry_sequence": "app"}}
    handlers = [handler("drain", **together), RESTART | together, handler("undrain", **together)]
    estate.site([WRITE | {"notify": ["drain", "restart", "undrain"]}], handlers, vars={"belfry_verify": 0.1})
    (estate.state / "h1.conf").write_text("bad")
    assert on_demand(estate, rc=2).timeline() == ["drain"]
    assert estate.run("-e", "text=bad", rc=2).timeline() == []
    (estate.state / "h1.conf").write_text("good")
    estate.by_hand()
    assert estate.run().timeline() == ["drain", "undrain"]
    assert "still owed" not in on_demand(estate, rc=0).output


@pytest.mark.slow
def test_a_rerun_does_not_repeat_an_owed_restart_that_died_on_demand(estate):
    estate.site([WRITE], vars={"belfry_verify": 0.1, "text": "bad"})
    estate.systemctl.write_text("#!/bin/sh\nexit 1\n")
    estate.lose()
    estate.systemctl.write_text(SYSTEMCTL)
    on_demand(estate, rc=2)
    assert "did not stay up" in estate.run(rc=2).recap
    assert not estate.lines()


@pytest.mark.slow
@pytest.mark.parametrize("choice", [["--held"], ["--run", "restart"]])
def test_a_paced_delivery_halts_when_an_earlier_batch_has_died_since(estate, choice):
    hosts = "h1,h2,h3,"
    estate.site([WRITE], vars={"belfry_verify": 0.1})
    estate.run("-e", "belfry_hold=restart", inventory=hosts)
    (estate.state / "h2.kills").write_text("h1")
    run = estate.project.command("deliver", "site.yml", "-i", hosts, "-c", "local", "--serial", "1", *choice)
    assert run.rc == 2 and re.search("h1 +app did not stay up", run.recap), run
    assert estate.lines() == ["h1 start app", "h2 start app"]
    assert "the delivery stopped when h1 failed" in run.recap.lower() and "no play" not in run.recap


@pytest.mark.slow
def test_a_held_change_does_not_hide_that_the_service_has_died(estate):
    estate.site()
    estate.run("-e", "text=bad")
    assert re.search("HELD +restart +h1 +app did not stay up", estate.run("-e", "belfry_hold=restart").recap)


def test_a_restart_by_hand_settles_the_debt_and_the_chain_still_runs(estate):
    estate.site(handlers=[RESTART | {"notify": "undrain"}, handler("undrain")])
    estate.lose(inventory="h1,h2,")
    estate.by_hand()
    run = estate.run(inventory="h1,h2,")
    assert run.outcomes("h1") == [LOADED, ("undrain", "ran", None)], run
    assert run.outcomes("h2")[0] == RAN
    assert estate.lines() == ["h2 start app"]
    assert [each.split()[:2] for each in counts(run)] == [["ok=3", "changed=0"], ["ok=3", "changed=1"]]
    assert "the service is up, and has started since" in run.recap
    assert "0 still owed" in run.recap


@pytest.mark.slow(every=5)
@pytest.mark.parametrize(
    ("write", "before"),
    [
        (WRITE | {"no_log": True}, []),
        ({"name": "Write", "shell": f"echo good > {CONFIG}", "args": {"creates": CONFIG}, "notify": "restart"}, []),
        (WRITE | {"delegate_to": "localhost"}, []),
        (WRITE | {"notify": ["build", "restart"]}, [{"name": "build", "command": "true"}]),
        (WRITE | {"notify": "build"}, [{"name": "build", "command": "true", "notify": "restart"}]),
    ],
    ids=["no_log", "opaque task", "delegated", "earlier handler", "opaque chain"],
)
def test_a_change_with_no_known_path_is_restarted_for(estate, write, before):
    estate.site([write, FAIL], [*before, RESTART], vars={"belfry_verify": False})
    estate.lose()
    estate.by_hand()
    assert RAN in estate.run().outcomes()
    assert estate.lines() == ["h1 restart app"]
    assert not estate.lines("probes")
    assert before or b"h1.conf" not in estate.ledger_bytes()


@pytest.mark.slow
def test_a_path_from_a_vault_is_not_stored(estate):
    project = estate.project
    project.write("password", "x")
    project.write("secrets.yml", {"tenant": "hush-hush"})
    vault = [project.bin / "ansible-vault", "encrypt", "--vault-password-file", "password", "secrets.yml"]
    subprocess.run(vault, cwd=project.path, env=project.env, check=True, capture_output=True, stdin=subprocess.DEVNULL)
    estate.site(
        [WRITE | {"copy": {"content": "x", "dest": "{{ state }}/{{ tenant }}"}}, FAIL], vars_files=["secrets.yml"]
    )
    assert "OWED" in estate.lose("--vault-password-file", "password").recap
    assert b"hush-hush" not in estate.ledger_bytes()


@pytest.mark.slow
def test_every_item_of_a_loop_must_have_been_loaded(estate):
    write = WRITE | {"copy": {"content": "good", "dest": "{{ state }}/{{ item }}"}, "loop": ["h1.conf", "more"]}
    command = {"name": "restart", "command": "systemctl restart {{ item }}", "loop": ["app"]}
    estate.site([write, FAIL], [command], vars={"belfry_verify": 0})
    for touches, outcome in ((True, RAN), (False, LOADED)):
        for name in write["loop"]:
            (estate.state / name).unlink(missing_ok=True)
        estate.lose()
        estate.by_hand()
        if touches:
            (estate.state / "more").touch()
        run = estate.run()
        assert run.outcomes() == [outcome]
        assert f"changed={int(touches)}" in counts(run)[0]
        assert ("changed: [h1]" in run.stdout) == touches


@pytest.mark.slow
def test_a_looped_handler_has_run_if_one_item_was_restarted(estate):
    estate.site(handlers=[RESTART | {"loop": ["app", "db"]}], vars={"unit": "{{ item }}", "belfry_verify": False})
    estate.lose()
    estate.by_hand()
    run = estate.run()
    assert (run.outcomes(), estate.lines()) == ([RAN], ["h1 start db"])
    assert "changed=1" in counts(run)[0]


@pytest.mark.slow
def test_a_path_that_may_be_made_from_a_secret_is_not_stored(estate):
    def write(name, **more):
        return WRITE | {"copy": {"content": "x", "dest": "{{ state }}/" + name}} | more

    estate.project.write("looped.yml", [write("{{ item }}")])
    estate.project.write("names", "hush-file")
    tasks = [
        {"set_fact": {"name_from_fact": "{{ db_password }}-fact"}},
        {"debug": {"msg": "{{ db_password }}-result"}, "register": "result"},
        write("{{ name_from_fact }}"),
        write("{{ indirect }}"),
        write("x{{ item }}", with_file=["names"]),
        {"include_tasks": "looped.yml", "loop": ["{{ db_password }}-item"]},
        {"include_tasks": "looped.yml", "loop": ["{{ unit }}-in-the-clear"]},
    ]
    estate.site([*tasks, FAIL], vars={"db_password": "hush", "indirect": "{{ result.msg }}"})
    estate.lose()
    assert len([*estate.state.glob("*hush*")]) == 4
    assert b"hush" not in estate.ledger_bytes()
    assert b"app-in-the-clear" in estate.ledger_bytes()


@pytest.mark.slow
def test_a_probe_that_hangs_is_given_up_and_does_not_use_up_the_timeout_of_its_step(estate):
    """It takes a minute: the probe behind the restart waits for 30 seconds, and so does the one at the play's end."""
    estate.site([WRITE], [RESTART | {"timeout": 25}], vars={"belfry_verify": 0, "text": "typo"})
    hangs = "for _ in $(seq 150); do [ -e mute ] && sleep 1; done"
    estate.systemctl.write_text(SYSTEMCTL.replace("[ -e mute ] && exit 1", hangs))
    (estate.state / "mute").touch()
    began = time.monotonic()
    try:
        run = estate.run()
    finally:
        (estate.state / "mute").unlink()
    assert 60 < time.monotonic() - began < 200
    assert (run.outcomes(), estate.lines(), estate.lines("probes")) == ([RAN], ["h1 start app"], ["h1 probe"] * 2)
    assert "WARNING" not in run.output


@pytest.mark.slow(every=2)
@pytest.mark.parametrize("strategy", ["linear", "free"])
def test_a_unit_that_died_stays_owed_until_it_is_up_and_changes_no_count(estate, strategy):
    estate.site(vars={"text": "{{ 'typo' if inventory_hostname == 'h1' else 'good' }}"})
    run = estate.run(inventory="h1,h2,", strategy=strategy)
    assert (run.outcomes("h1"), run.outcomes("h2")) == ([RAN, DIED], [RAN]), run
    assert "app did not stay up: it is failed (exit-code); see `journalctl -u app -n 50`" in run.recap
    assert all(each.startswith("ok=2    changed=2    unreachable=0    failed=0    skipped=1") for each in counts(run))
    assert "service_info" not in run.output

    assert "a rerun does not restart it" in estate.run(strategy=strategy).recap
    assert not estate.lines()

    config = estate.state / "h1.conf"
    config.write_text("good")
    estate.by_hand()
    run = estate.run("-e", "text=good", strategy=strategy)
    assert "is up again" in run.recap
    assert "0 still owed" in run.recap
    assert not estate.lines()


@pytest.mark.slow
def test_a_delivery_or_a_new_change_pays_for_a_unit_that_died(estate):
    estate.site([WRITE])
    assert estate.run("-e", "text=loop").outcomes() == [RAN, DIED]
    owed = estate.project.command("owed", "-i", "h1,")
    assert "crash loop" in owed.stdout
    assert "died" in estate.project.command("history", "-i", "h1,").stdout
    delivery = estate.project.command("deliver", "site.yml", "-i", "h1,", env={"ANSIBLE_TRANSPORT": "local"})
    assert delivery.rc == 2, delivery
    assert "did not stay up" in delivery.output, delivery
    run = estate.run()
    assert run.outcomes() == [RAN]
    assert "0 still owed" in run.recap


def test_a_replay_is_verified_at_once(estate):
    estate.site(vars={"text": "typo"})
    estate.lose()
    run = estate.run(rc=2)
    assert run.outcomes() == [NOT_RUNNING]
    assert "1 still owed" in run.recap
    assert "a rerun does not restart it" in estate.run(rc=2).recap
    assert not estate.lines()


@pytest.mark.slow
@pytest.mark.parametrize("way", ["by hand", "by a task", "new change", "delivery"])
def test_a_host_whose_restart_failed_stays_drained_until_its_service_is_up(estate, way):
    start = {"systemd": {"name": "app", "state": "started"}, "when": "start is defined"}
    # With `no_log` no path is stored.
    estate.site(
        [WRITE | {"notify": "restart app", "no_log": way == "by hand"}, start], [], roles=[drained_role(estate)]
    )
    estate.systemctl.write_text(SYSTEMCTL.replace('cat "$HOST.conf"', "cat health"))
    estate.run(rc=2)
    assert estate.lines() == ["drain", "h1 start app"]
    assert "a rerun does not restart it" in estate.run(rc=2).recap
    assert not estate.lines()

    (estate.state / "health").write_text("good")
    if way == "by hand":
        estate.by_hand()
    if way == "delivery":
        run = estate.project.command("deliver", "site.yml", "-i", "h1,", env={"ANSIBLE_TRANSPORT": "local"})
    else:
        run = estate.run("-e", "text=new" if way == "new change" else "start=1")
    acts = [line for line in estate.lines() if line != "drain"]
    assert acts == ["h1 start app"] * (way != "by hand") + ["undrain"], run
    assert "0 still owed" in run.recap


@pytest.mark.slow
@pytest.mark.parametrize(
    ("value", "outcomes", "rc"), [(1, [NOT_RUNNING], 2), (False, [RAN], 0), ("soon", [("restart", "failed", None)], 2)]
)
def test_belfry_verify(estate, value, outcomes, rc):
    estate.site(handlers=[RESTART | {"vars": {"belfry_verify": value}}], vars={"text": "typo"})
    run = estate.run(rc=rc)
    assert run.outcomes() == outcomes
    assert bool(estate.lines("probes")) == (value == 1)
    assert ("is not a number of seconds" in run.output) == (value == "soon")


@pytest.mark.slow(every=5)
@pytest.mark.parametrize(
    ("args", "settings"),
    [((), {"ask_hosts": "false"}), ((), {"callbacks": (TRACE,)}), (("--check",), {}), (("-e", "unchanged=1"), {})],
    ids=["ask_hosts", "trace", "check", "no restart"],
)
def test_no_probe_is_sent(estate, args, settings):
    estate.site([WRITE | {"when": "unchanged is not defined"}], vars={"text": "typo"})
    assert DIED not in estate.run(*args, **settings).outcomes()
    assert not estate.lines("probes")


@pytest.mark.slow
def test_a_host_that_gives_no_answer_is_restarted_and_not_failed(estate):
    estate.site(vars={"text": "typo"})
    (estate.state / "mute").touch()
    estate.lose()
    estate.systemctl.write_text(SYSTEMCTL.replace("cd ", '[ -e "$STATE/log" ] && [ $1 = show ] && exit 1; cd ', 1))
    run = estate.run()
    assert run.outcomes() == [RAN]
    assert "WARNING" not in run.output


@pytest.mark.slow
def test_a_unit_that_the_play_has_stopped_has_not_died(estate):
    estate.site([WRITE, {"meta": "flush_handlers"}, {"systemd": {"name": "app", "state": "stopped"}}])
    assert estate.run().outcomes() == [RAN]


@pytest.mark.slow
def test_the_probe_goes_where_the_handler_went_and_as_its_user(estate):
    sudo = estate.project.write(
        "bin/fake-sudo", '#!/bin/sh\nwhile [ "$1" != -u ]; do shift; done; export HOST="$2-$AT"; shift 2; exec "$@"'
    )
    sudo.chmod(0o755)
    estate.project.write("host_vars/h2.yml", {"ansible_become_exe": f"AT=h2 {sudo}"})
    restart = RESTART | {"delegate_to": "{{ item }}", "loop": ["h2"], "become": True, "become_user": "nobody"}
    estate.site([WRITE], [restart], hosts="h1", environment={})
    assert estate.run(inventory="h1,h2,").outcomes() == [RAN, DIED]
    assert set(estate.lines("probes")) == {"nobody-h2 probe"}


@pytest.mark.slow
def test_a_probe_whose_become_is_refused_changes_nothing(estate):
    refuses = (
        '[ -e "$STATE/log" ] && { echo refused >> "$STATE/probes"; echo "sudo: a password is required" >&2; exit 1; }'
    )
    sudo = estate.project.write(
        "bin/fake-sudo", f'#!/bin/sh\n{refuses}\nwhile [ "$1" != -u ]; do shift; done; shift 2; exec "$@"'
    )
    sudo.chmod(0o755)
    restart = RESTART | {"become": True, "become_user": "nobody"}
    estate.site([WRITE], [restart], vars={"ansible_become_exe": str(sudo), "text": "typo"}, any_errors_fatal=True)
    run = estate.run()
    assert (run.outcomes(), estate.lines("probes")) == ([RAN], ["refused"])
    assert "password" not in run.output
    assert "failed=0" in counts(run)[0]


@pytest.mark.slow
def test_a_step_of_an_included_handler_is_looked_at(estate):
    estate.project.write("steps.yml", [RESTART | {"name": "step", "when": "text is defined", "register": "done"}])
    estate.site(handlers=[{"name": "restart", "include_tasks": "steps.yml"}], vars={"text": "typo"})
    assert estate.run().outcomes() == [RAN, DIED]


@pytest.mark.slow(every=3)
@pytest.mark.parametrize("more", [{}, {"strategy": "belfry.handlers.free"}, {"serial": 1}], ids=str)
def test_a_rollout_halts_when_an_earlier_batch_has_died_since(estate, more):
    estate.site([WRITE], [RESTART | {"vars": {"belfry_serial": 1, "belfry_verify": 0}}], **more)
    for host, other in ("h1", "h2"), ("h2", "h1"), ("h3", "h1"):
        (estate.state / f"{host}.conf").write_text("old")
        (estate.state / f"{host}.kills").write_text(other if host != "h1" else "none")
    run = estate.run("-f", "1", rc=2, inventory="h1,h2,h3,", strategy=LINEAR)
    assert run.outcomes("h1") == [RAN, DIED], run
    assert run.outcomes("h3") == [("restart", "lost", "rollout_halted")]
    assert len(estate.lines()) == 2
    assert re.search(r"DIED +restart +h1 +app did not stay up", run.recap)
    assert "2 still owed" in run.recap
    estate.run(rc=2, inventory="h1,h2,h3,", strategy=LINEAR)
    assert not estate.lines()


@pytest.mark.slow
def test_the_service_role_verifies_and_undrains_a_host_that_has_loaded(estate):
    estate.site([WRITE | {"notify": "restart app"}, FAIL], [], roles=[drained_role(estate)])
    estate.lose()
    estate.by_hand()
    assert ("app: restart", "skipped", "already_loaded") in estate.run().outcomes()
    assert estate.lines() == ["drain", "undrain"]
    assert ("app: restart", "failed", "not_running") in estate.run("-e", "text=typo", rc=2).outcomes()
    assert estate.lines() == ["drain", "h1 restart app"]


@pytest.mark.slow(every=3)
@pytest.mark.parametrize("case", ["untouched", "written", "other path"])
def test_a_doubt_is_decided_by_the_time_of_its_file(estate, case):
    """The run is killed while the task waits for its lookup, which is before or after the test writes the file."""
    config, started = estate.state / "h1.conf", estate.state / "started"
    waits = f"touch {started}; while [ -e {started} ]; do sleep 0.1; done; false"
    wait = "{{ lookup('pipe', '" + waits + "') if cut is defined else '' }}good"
    write = WRITE | {"copy": {"content": wait, "dest": "{{ state }}/{{ file | default('h1.conf') }}"}}
    estate.site([write], vars={"belfry_verify": 0})
    for path in (config, estate.state / "other"):
        path.write_text("old" if case == "written" else "good")
    time.sleep(2.2)
    process = estate.project.start("-e", "cut=1", callbacks=(LEDGER,), inventory="h1,")
    wait_for(started.exists)
    if case == "written":
        time.sleep(3)
        config.write_text("good")
    process.terminate()
    process.wait()
    started.unlink()
    run = estate.run(*(["-e", "file=other"] if case == "other path" else []))
    assert estate.lines() == (["h1 start app"] if case == "written" else []), run
    assert ("was cut off before it changed its file" in run.recap) == (case == "untouched"), run
    assert ("1 still owed" in run.recap) == (case == "other path")


@pytest.mark.slow
def test_a_restart_that_follows_from_another_restart_is_not_left_out(estate):
    first = {"name": "first", "systemd": {"name": "db", "state": "restarted"}, "notify": "restart"}
    estate.site([WRITE | {"notify": "first"}, FAIL], [first, RESTART], vars={"belfry_verify": False})
    estate.lose()
    estate.by_hand()
    estate.run()
    assert estate.lines() == ["h1 start db", "h1 restart app"]


@pytest.mark.slow
def test_a_restart_is_not_left_out_for_a_start_from_before_an_earlier_handler_ran(estate):
    start = {"systemd": {"name": "app", "state": "started"}}
    build = {"name": "build", "command": "true"}
    estate.site([WRITE | {"notify": ["build", "restart"]}, start], [build, RESTART], vars={"belfry_verify": False})
    estate.run("-e", "belfry_hold=restart")
    assert estate.lines() == ["h1 start app"]
    delivery = estate.project.command("deliver", "site.yml", "-i", "h1,", "--yes", env={"ANSIBLE_TRANSPORT": "local"})
    assert estate.lines() == ["h1 start app", "h1 restart app"], delivery


@pytest.mark.slow
def test_an_opaque_step_of_a_sequence_may_have_built_what_the_restart_loads(estate):
    sequence = {"vars": {"belfry_sequence": "deploy"}}
    handlers = [{"name": "build", "command": "true"} | sequence, RESTART | sequence]
    estate.site([WRITE | {"notify": ["build", "restart"]}, FAIL], handlers, vars={"belfry_verify": False})
    estate.lose()
    estate.by_hand()
    estate.run()
    assert estate.lines() == ["h1 restart app"]


@pytest.mark.slow
def test_a_doubt_is_not_dropped_for_another_file_in_the_same_folder(estate):
    started = estate.state / "started"
    waits = f"touch {started}; while [ -e {started} ]; do sleep 0.1; done; false"
    source = "{{ lookup('pipe', '" + waits + "') if cut is defined else 'other' }}"
    estate.site([WRITE | {"copy": {"src": source, "dest": "{{ state }}/"}}])
    estate.project.write("other", "same")
    (estate.state / "other").write_bytes((estate.project.path / "other").read_bytes())
    time.sleep(2.2)
    process = estate.project.start("-e", "cut=1", callbacks=(LEDGER,), inventory="h1,")
    wait_for(started.exists)
    process.terminate()
    process.wait()
    started.unlink()
    run = estate.run()
    assert "changed=0" in counts(run)[0]
    assert "1 still owed" in run.recap, run


@pytest.mark.slow
@pytest.mark.parametrize("value", [5, False])
def test_trace_alone_says_that_it_does_not_verify(estate, value):
    estate.site([WRITE], vars={"belfry_verify": value})
    run = estate.run(callbacks=(TRACE,), inventory="h1,h2,")
    assert run.output.count("does not check that its service stays up") == bool(value), run
    assert not estate.lines("probes")
