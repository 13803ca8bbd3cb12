"""`belfry stale`, against a stand-in `systemctl`. The molecule scenario `service_stale` has a real one."""

import json
import os
import shlex
import time

import pytest
from harness import LEDGER, play

SYSTEMCTL = """
    #!/bin/sh
    [ "$1" = --user ] && { shift; set -- "$1" "user-$2"; }
    case $1 in
    show)
        [ -e "$UNITS/$2" ] || { echo LoadState=not-found; echo ActiveState=inactive; exit; }
        started=$(date -u -r "$UNITS/$2" '+%a %F %T.%6N UTC')
        printf '%s\\n' LoadState=loaded ActiveState=active SubState=running "InactiveExitTimestamp=$started" ;;
    *) echo "$*" >> "$UNITS/log"; [ "$1" != restart ] || touch "$UNITS/$2" ;;
    esac
"""


class Estate:
    def __init__(self, project):
        self.project, self.etc, self.units = project, project.scratch / "etc", project.scratch / "units"
        self.etc.mkdir()
        self.units.mkdir()
        project.write("bin/systemctl", SYSTEMCTL).chmod(0o755)
        project.write("group_vars/all.yml", {"etc": str(self.etc), "belfry_service_manager": "systemd"})
        project.env |= {"PATH": f"{project.path}/bin{os.pathsep}{project.env['PATH']}", "UNITS": str(self.units)}

    def unit(self, name, is_stale=True):
        """It has a config of the same name, and started long before or after that was written."""
        (self.etc / name).touch()
        (self.units / name).touch()
        os.utime(self.units / name, (started := time.time() + (-600 if is_stale else 600), started))

    def command(self, verb, *args, rc=0, hosts="h1,"):
        run = self.project.command(verb, "site.yml", "-i", hosts, "-c", "local", *args)
        assert run.rc == rc, run
        return run

    def report(self, *args, **more):
        return json.loads(self.command("stale", "--format", "json", *args, **more).stdout)

    def owed(self):
        listing = json.loads(self.project.command("owed", "-i", "h1,", "--format", "json").stdout)
        return sorted((each["handler"], each["state"]) for each in listing["owed"])

    @property
    def log(self):
        return (self.units / "log").read_text().splitlines() if (self.units / "log").exists() else []


@pytest.fixture
def estate(project):
    return Estate(project)


def write(name, notify=None, **more):
    copy = {"content": "new", "dest": "{{ etc }}/" + name}
    return {"name": f"Write {name}", "copy": copy, "notify": notify or f"restart {name}", **more}


def restart(unit, **more):
    return {"name": f"restart {unit}", "systemd": {"name": unit, "state": "restarted"}, **more}


def verdicts(report):
    return {each["unit"]: each["verdict"] for each in report["services"]}


def test_it_finds_each_unit_through_an_unchanged_playbook_and_changes_nothing(estate):
    stale = ["plain", "looped", "included", "chained", "shop", "secret", "inner", "cycled", "own", "named"]
    for name in stale:
        estate.unit(name)
    for name in ("fresh", "skipped", "blind", "ended", "user-own"):
        estate.unit(name, is_stale=name not in ("fresh", "blind"))
    project, effect = estate.project, estate.etc / "effect"
    pipe = f"lookup('pipe', 'touch {effect}')"
    project.write("roles/app/vars/more.yml", {"app_unit": "included"})
    project.write("roles/app/defaults/main.yml", {"app_name": "named"})
    project.write("roles/app/tasks/config.yml", [write("{{ app_unit }}", "app changed"), write("named")])
    project.write(
        "roles/app/handlers/main.yml",
        [restart("{{ app_unit }}", name="bounce", listen="app changed"), restart("{{ app_name }}")],
    )
    project.write("inner.yml", [restart("inner")])
    tasks = [
        {"include_vars": "roles/app/vars/more.yml"},
        {"name": "Opaque", "command": f"touch {effect}", "register": "result", "check_mode": False},
        {"set_fact": {"token": "{{ " + pipe + " }}"}},
        {"name": "Loop with an effect", "copy": {"dest": "{{ item }}"}, "with_lines": f"touch {effect}", "notify": "x"},
        write("plain", when="result.rc == 0"),
        write(
            "{{ item }}", "restart {{ item }}", with_items=[["looped"], "fresh", "skipped"], when="item != 'skipped'"
        ),
        {"include_role": {"name": "app"}, "when": "result is changed"},
        write("chained", "test config"),
        write("shop"),
        write("secret", no_log=True),
        write("inner", "run steps"),
        write("cycled", ["stop it", "start it"]),
        write("own"),
        write("blind"),
        write("{{ result.stdout | default('fresh') }}", "restart blind"),
        write("missing"),
        {"meta": "end_host", "when": "inventory_hostname == 'h1'"},
        write("ended"),
    ]
    handlers = [
        {"name": "test config", "command": f"touch {effect}", "notify": "restart chained"},
        *map(restart, ("plain", "looped", "fresh", "skipped", "chained", "secret", "blind", "ended", "missing")),
        {"name": "run steps", "include_tasks": "inner.yml"},
        {"name": "stop it", "command": "systemctl stop cycled"},
        {"name": "start it", "command": "systemctl start cycled.service"},
        {"name": "restart own", "systemd": {"name": "own", "state": "restarted", "scope": "user"}},
    ]
    project.write("roles/app/tasks/main.yml", [{"include_tasks": "config.yml"}])
    project.site(play(tasks, handlers, roles=[{"role": "belfry.handlers.service", "belfry_service": "shop"}]))

    run = estate.command("stale", "--format", "json", "--exit-code", "-vvv", rc=2)
    report = json.loads(run.stdout)
    assert verdicts(report) == dict.fromkeys(stale, "stale") | {
        "fresh": "fresh",
        "blind": "unknown",
        "missing": "unknown",
    }
    assert report["services"][0]["files"] == [str(estate.etc / "chained")]
    assert len(report["unjudged"]) == 2
    assert f"{estate.etc}/secret" not in run.output
    assert not effect.exists() and estate.log == []
    assert (estate.etc / "plain").read_text() == ""


@pytest.mark.slow(every=2)
def test_what_is_recorded_is_held_once_and_a_delivery_pays_it(estate):
    estate.unit("app")
    estate.unit("other", is_stale=False)
    test = {"name": "test config", "command": "systemctl test app"}
    tasks = [write("app", ["test config", "restart {{ unit }}", "restart other"])]
    handlers = [test, restart("{{ unit }}"), restart("other")]
    estate.project.site(play(tasks, handlers, vars={"unit": "app"}))
    assert 'Would hold "restart app" on h1' in estate.command("stale", "--record", "--check").stdout
    assert estate.owed() == []
    for _again in range(2):
        run = estate.command("stale", "--record")
    assert estate.owed() == [("restart app", "held"), ("test config", "held")]
    program, *words = shlex.split(run.stdout.partition("To run what is held: ")[2].rpartition("&& ")[2])
    assert (program, estate.project.command(*words).rc) == ("belfry", 0)
    assert estate.log == ["test app", "restart app"]
    assert estate.owed() == []


@pytest.mark.slow
def test_a_debt_that_has_expired_does_not_stand_in_for_a_recorded_one(estate):
    estate.unit("app")
    fail = {"name": "Fail", "fail": {}, "when": "broken is defined"}
    estate.project.site(play([write("app"), fail], [restart("app")], vars={"belfry_verify": False}))
    assert estate.project.run("-e", "broken=1", callbacks=(LEDGER,), inventory="h1,").rc == 2
    estate.project.env |= {"ANSIBLE_BELFRY_MAX_AGE": "1s"}
    time.sleep(1)
    estate.command("stale", "--record")
    estate.command("deliver")
    assert estate.log == ["restart app"]
    assert estate.owed() == []


@pytest.mark.slow
def test_a_delivery_pays_what_was_recorded_for_the_service_role_and_an_included_role(estate):
    estate.unit("shop")
    estate.unit("app")
    estate.project.write("roles/app/tasks/main.yml", [write("app")])
    estate.project.write("roles/app/handlers/main.yml", [restart("app")])
    roles = [{"role": "belfry.handlers.service", "belfry_service": "shop"}]
    estate.project.site(play([write("shop"), {"include_role": {"name": "app"}}], roles=roles))
    estate.command("stale", "--record")
    estate.command("deliver")
    assert sorted(estate.log) == ["restart app", "restart shop"]


def test_hosts_with_one_answer_share_a_line_and_a_silent_host_is_unknown(estate):
    estate.unit("app")
    gone = "gone ansible_connection=ssh ansible_ssh_executable=./ssh"
    estate.project.write("hosts", f"h1\nh2\nold ansible_python_interpreter=/missing/python\n{gone}")
    estate.project.write("ssh", "#!/bin/sh\nexit 255\n").chmod(0o755)
    look = {"stat": {"path": "/"}, "register": "root"}
    estate.project.site(play([look, write("app")], [restart("app")], serial=3, any_errors_fatal=True))
    run = estate.command("stale", "--format", "prometheus", "--output", "stale.prom", hosts="hosts")
    rows = [" ".join(line.split()) for line in run.stdout.splitlines()]
    assert rows[0] == "STALE app h1, h2 written after the unit last started"
    assert "unknown app gone the host is unreachable" in rows
    assert "could not reach 1 host, where any service may be stale: gone" in run.stderr
    assert any(row.startswith("unknown app old the host could not be asked") for row in rows)
    gauges = (estate.project.path / "stale.prom").read_text()
    assert gauges.count("belfry_service_stale{") == 2
    assert 'host="h1",unit="app"} 1' in gauges
    assert 'host="gone",unit="app"} 1' in gauges.partition("belfry_service_unknown")[2]


@pytest.mark.slow
def test_record_does_not_say_that_it_has_held_what_a_rerun_will_restart(estate):
    estate.unit("app")
    estate.project.site(play([write("app"), {"command": "false"}], [restart("app")]))
    assert estate.project.run(callbacks=(LEDGER,), inventory="h1,").rc == 2
    for preview in (["--check"], []):
        report = estate.command("stale", "--record", *preview).stdout
        assert '"restart app" was already owed on h1' in report
        assert "Held" not in report and "Would hold" not in report
    assert "host stopped at" in estate.command("deliver", "--yes", rc=2).stdout and not estate.log


@pytest.mark.slow
def test_a_unit_is_not_fresh_if_another_play_writes_it_a_file_with_no_known_path(estate):
    estate.unit("app", is_stale=False)
    blind = [{"command": "echo x", "register": "out"}, write("{{ out.stdout }}", "restart app")]
    estate.project.site(play([write("app")], [restart("app")]), play(blind, [restart("app")]))
    assert [each["reason"] for each in estate.report()["services"]] == ["a_path_is_unknown"]


@pytest.mark.parametrize("has_callback", [True, False])
def test_without_the_command_it_runs_by_tags(estate, has_callback):
    estate.unit("app")
    estate.unit("left")
    tasks = [write("app", tags="always"), write("left", tags="left")]
    estate.project.site(play(tasks, [restart("app"), restart("left")]))
    flags = "belfry_stale_output=stale.json belfry_stale_exit_code=true belfry_stale_skip_tags=left"
    tags = ("--tags", "belfry_stale", "--skip-tags", "always")
    run = estate.project.run(*tags, "-e", flags, inventory="h1,", callbacks=[LEDGER] * has_callback)
    assert run.rc == (2 if has_callback else 0), run
    assert (estate.etc / "app").read_text() == "" and estate.log == []
    if has_callback:
        assert verdicts(json.loads((estate.project.path / "stale.json").read_text())) == {"app": "stale"}


@pytest.mark.slow(every=2)
@pytest.mark.parametrize("where", ["hosts", "vars_files"])
def test_a_play_that_needs_a_lookup_with_an_effect_is_refused(estate, where):
    effect = estate.etc / "effect"
    estate.project.site(
        play([write("app")], [restart("app")]) | {where: [f"{{{{ lookup('pipe', 'touch {effect}') }}}}"]}
    )
    assert "`pipe`" in estate.command("stale", rc=1).stderr
    assert not effect.exists()


@pytest.mark.slow(every=2)
def test_nothing_is_fresh_where_an_include_could_not_be_followed(estate):
    estate.unit("app", is_stale=False)
    tasks = [write("app"), {"command": "true", "register": "out"}, {"include_tasks": "{{ out.stdout }}.yml"}]
    estate.project.site(play(tasks, [restart("app")], gather_facts=True, gather_subset=["!all", "!min"]))
    assert [(each["verdict"], each["reason"]) for each in estate.report()["services"]] == [("unknown", "not_followed")]


@pytest.mark.slow(every=2)
def test_a_report_that_is_cut_short_or_of_no_host_is_an_error(estate):
    estate.unit("app", is_stale=False)
    estate.project.site(play([write("app"), {"include_tasks": "missing.yml"}], [restart("app")], hosts="h1"))
    run = estate.command("stale", rc=1)
    assert run.stdout.startswith("unknown") and "could not load an include on h1" in run.stderr
    assert "nothing was asked" in estate.command("stale", rc=1, hosts="h2,").stderr


@pytest.mark.slow
def test_with_exit_code_a_report_that_has_no_verdict_is_no_all_clear(estate):
    estate.project.site(play([write("app"), write("missing")], [restart("app"), restart("missing")]))
    assert "no service could be judged" in estate.command("stale", "--exit-code", rc=1).stderr
    estate.command("stale")
    estate.unit("app", is_stale=False)
    estate.command("stale", "--exit-code")


@pytest.mark.slow
def test_a_path_that_may_be_made_from_a_secret_is_not_recorded(estate):
    estate.unit("app")
    for name in ("hush-fact", "hush-variable", "in-the-clear"):
        (estate.etc / name).touch()
    names = ("{{ from_fact }}", "{{ db_password }}-variable", "in-the-clear")
    tasks = [{"set_fact": {"from_fact": "{{ db_password }}-fact"}}, *(write(name, "restart app") for name in names)]
    estate.project.site(play(tasks, [restart("app")], vars={"db_password": "hush"}))
    estate.command("stale", "--record")
    stored = b"".join(path.read_bytes() for path in (estate.project.scratch / "home/belfry").glob("ledger.db*"))
    assert b"etc/in-the-clear" in stored
    assert b"hush" not in stored


@pytest.mark.slow
def test_it_judges_a_package_and_any_module_that_documents_a_file(estate):
    project = estate.project
    for name in ("upgraded", "certified", "opaque"):
        estate.unit(name)
    estate.unit("settled", is_stale=False)
    # A package's files in /var do not count, and a scratch folder may be there.
    project.write("bin/dpkg-query", "#!/bin/sh\nexit 1\n").chmod(0o755)
    listing = f'#!/bin/sh\n[ "$3" = app ] && printf "%s\\n" /etc/passwd /usr /missing /.{estate.etc}/upgraded\n'
    project.write("bin/rpm", listing).chmod(0o755)
    project.write("library/certificate.py", 'DOCUMENTATION = "extends_documentation_fragment: [ansible.builtin.files]"')
    project.write("library/reader.py", 'DOCUMENTATION = "options: {path: {}}"')
    tasks = [
        {"dnf": {"name": ["app >= 2"]}, "notify": ["restart upgraded", "restart settled"]},
        {"name": "Not installed", "package": {"name": "other"}, "notify": "restart settled"},
        {"name": "Not of the system", "pip": {"name": "app"}, "notify": "restart opaque"},
        {"certificate": {"path": "{{ etc }}/certified"}, "notify": "restart certified"},
        {"name": "Any path", "reader": {"path": "{{ etc }}/opaque"}, "notify": "restart opaque"},
    ]
    project.site(play(tasks, map(restart, ("upgraded", "settled", "certified", "opaque"))))
    report = estate.report()
    assert verdicts(report) == {"upgraded": "stale", "certified": "stale", "settled": "fresh", "opaque": "unknown"}
    assert [each["task"] for each in report["unjudged"]] == ["Not installed", "Not of the system", "Any path"]
