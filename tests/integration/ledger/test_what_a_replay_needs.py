"""A replay waits for what its handler depends on, and for nothing else. Each host of a test has a story of its own."""

import pytest
from harness import change, handler, mark, play
from steps import FIRST, breakdown, edit, inventory, on, timelines

pytestmark = pytest.mark.slow(every=4)

ONE = {"inventory": "h1,"}
DELIVER = ("--tags", "belfry_deliver", "--skip-tags", "always", "-e", "belfry_deliver_yes=true")
BAD = "bad is defined"


@pytest.fixture
def log(project):
    """`./systemctl` is known, and `./tool` is not. Gives their calls since it was last asked."""
    path = project.write("log", "")
    for name in ("systemctl", "tool"):
        project.write(name, '#!/bin/sh\ntest ! -e broken-$1 && echo "$@" >> log\n').chmod(0o755)

    def take():
        lines = sorted(path.read_text().splitlines())
        path.write_text("")
        return lines

    return take


def systemctl(verb, **more):
    return {"name": verb, "raw": f"./systemctl {verb} {{{{ inventory_hostname }}}}", **more}


def tool(name, **more):
    return {"name": name, "raw": f"./tool {name} {{{{ inventory_hostname }}}}", **more}


def each_on_its_host(stories):
    return [{"block": tasks, "when": on(host)} for host, tasks in stories.items()]


def test_a_notifier_that_its_creates_skips_has_done_its_work(project, sqlite):
    project.write("install.sh", "#!/bin/sh\ntouch $1\n")
    install = {"name": "install", "script": {"cmd": "install.sh {{ made }}", "creates": "{{ made }}"}}
    install |= {"notify": "restart", "vars": {"made": "{{ playbook_dir }}/{{ inventory_hostname }}.made"}}
    stories = {
        "once": [install],
        "looped": [{**install, "loop": [1]}],
        "no_items": [edit("write", "restart", loop=f"{{{{ [1] if {FIRST} else [] }}}}")],
    }
    project.site(play([*each_on_its_host(stories), breakdown()], [handler("restart")]))
    sqlite.first(inventory=inventory(stories))
    rerun = sqlite.run(inventory=inventory(stories))
    assert timelines(rerun, stories) == {"once": ["restart"], "looped": ["restart"], "no_items": []}


def test_a_when_may_read_what_the_lost_run_never_came_to_set(project, sqlite):
    start = mark("start", register="started", failed_when=FIRST)
    late = {"set_fact": {"is_live": "{{ inventory_hostname == 'live' }}"}}
    restart = handler("restart", when=["started is succeeded", "is_live | bool"])
    project.site(play([edit("write", "restart"), start, late], [restart]))
    sqlite.first(inventory="live,standby,")
    rerun = sqlite.run(inventory="live,standby,")
    assert timelines(rerun, ["live", "standby"]) == {"live": ["@start", "restart"], "standby": ["@start"]}
    # The lost run might have set it otherwise, so a skip settles nothing.
    assert sqlite.owed() == {"standby restart"}


def test_a_task_that_the_lost_runs_own_work_has_switched_off_has_not_passed(project, sqlite):
    probe = {"raw": f"echo {{{{ 1 if {FIRST} else 2 }}}}", "register": "version", "changed_when": False}
    is_old = {"when": "version.stdout | int < 2"}
    install, migrate = {"name": "install", "raw": "true"}, {"name": "migrate", "raw": "false"}
    project.write("upgrade.yml", [install, migrate])
    fetch = {"copy": {"content": "2", "dest": "{{ playbook_dir }}/release"}, "register": "fetched"}
    stories = {
        "block": [{"block": [install, migrate], **is_old}],
        "include": [{"include_tasks": "upgrade.yml", **is_old}],
        "result": [fetch, {**migrate, "when": "fetched.md5sum is defined"}],
        "by_hand": [{**migrate, **is_old}],
        "guard": [{**install, **is_old}, {"fail": {}, **is_old}],
    }
    project.site(play([probe, edit("write", "restart"), *each_on_its_host(stories)], [handler("restart")]))
    sqlite.first(inventory=inventory(stories))
    sqlite.run(inventory=inventory(stories))
    assert sqlite.owed() == {"block restart", "include restart", "result restart"}


def test_a_stop_does_not_go_without_a_start_that_the_host_never_came_to_notify(project, sqlite, log):
    unpack = change("unpack", "start", when="fetched is changed")
    tasks = [edit("fetch", ["restart", "stop"], register="fetched"), breakdown(), unpack]
    project.site(play(tasks, [systemctl("restart"), tool("stop"), tool("start")]))
    sqlite.first(**ONE)
    assert '"unpack"' in sqlite.run(**ONE).recap
    sqlite.run(**ONE)
    assert (log(), sqlite.owed()) == (["restart h1"], {"h1 stop"})


def test_a_replay_that_is_lost_again_joins_what_that_run_lost(project, sqlite, log):
    unpack = change("unpack", "start", when="second is defined")
    tasks = [edit("fetch", "stop"), unpack, {"fail": {}, "when": f"{FIRST} or second is defined"}]
    project.site(play(tasks, [tool("stop"), tool("start")]))
    sqlite.first(**ONE)
    sqlite.run("-e", "second=1", **ONE)
    sqlite.run(**ONE)
    assert (log(), sqlite.owed()) == ([], {"h1 stop", "h1 start"})


def test_an_older_debt_does_not_apply_a_later_change_that_has_failed(project, sqlite, log):
    def later(notify):
        return [change("break", notify, when=BAD), mark("validate", failed_when=[BAD, on("unit", "chain")])]

    stories = {
        "unit": later("reload"),
        "chain": later("prepare"),
        "queued": later(["migrate", "restart"]),
        "upstream": later("verify"),
        "unrelated": later("migrate"),
    }
    handlers = [tool("migrate"), tool("prepare", notify="restart"), tool("verify", notify="restart")]
    tasks = [edit("write", "restart"), *each_on_its_host(stories)]
    project.site(play(tasks, [*handlers, systemctl("restart"), systemctl("reload")]))
    hosts = {"inventory": inventory(stories)}
    project.write("broken-migrate", ""), project.write("broken-verify", "")
    sqlite.first("-e", "belfry_hold=restart", **hosts)
    sqlite.run("-e", "bad=1", **hosts)
    sqlite.run(*DELIVER, "-e", "belfry_deliver_only=restart", **hosts)
    assert log() == ["restart unrelated"]


def test_a_get_request_may_be_a_drain(project, sqlite, log):
    drain = {"name": "drain", "uri": {"url": "file://{{ playbook_dir }}/log", "status_code": -1}, "ignore_errors": True}
    project.site(play([edit("write", ["drain", "restart"])], [drain, systemctl("restart")]))
    broken = project.write("broken-restart", "")
    sqlite.first(**ONE)
    broken.unlink()
    assert ("`drain`" in sqlite.run(**ONE).recap, log()) == (True, [])


def test_a_service_that_a_run_has_stopped_stays_down(project, sqlite, log):
    restart = {"name": "restart", "raw": "./systemctl restart app"}
    back = {"raw": "./systemctl start app", "when": ["standby is defined", on("back")]}
    stop = {"raw": "./systemctl stop app", "when": "standby is defined"}
    project.site(play([edit("write", "restart"), stop, back], [restart]))
    hosts = {"inventory": "standby,back,"}
    sqlite.first("-e", "belfry_hold=all", **hosts)
    sqlite.run("-e", "standby=1", **hosts)
    assert (sqlite.run(*DELIVER, **hosts).rc, sqlite.owed()) == (2, {"standby restart"})


def test_a_handler_with_a_templated_verb_may_start_what_this_run_has_stopped(project, sqlite, log):
    restart = {"name": "restart", "raw": "./tool; /etc/init.d/belfry-test-app {{ verb }}; true"}
    stop = {"raw": "./systemctl stop belfry-test-app"}
    project.site(play([edit("write", "restart"), breakdown(), stop], [restart], vars={"verb": "restart"}))
    sqlite.first(**ONE)
    assert (sqlite.run(**ONE).rc, log(), sqlite.owed()) == (0, ["stop belfry-test-app"], {"h1 restart"})


def test_what_a_hosts_variable_makes_a_handler_notify_can_bar_it(project, sqlite, log):
    project.write("hosts", "kernel then=finish\nplain then=restart\n")
    handlers = [tool("apply", notify="{{ then }}"), {"name": "finish", "raw": "./tool reboot"}, tool("restart")]
    project.site(play([edit("write", "apply"), breakdown()], handlers))
    sqlite.first(inventory="hosts")
    sqlite.run(inventory="hosts")
    assert (log(), sqlite.owed()) == (["apply plain", "restart plain"], {"kernel apply"})


@pytest.mark.parametrize(
    ("lost", "other"),
    [
        ({"become_user": "shop"}, {"become_user": "billing"}),
        ({"environment": {"KUBECONFIG": "staging"}}, {}),
        ({}, {"environment": {"KUBECONFIG": "staging"}}),
    ],
)
def test_a_keyword_of_the_play_chooses_what_a_roles_handler_acts_on(project, sqlite, log, lost, other):
    project.write("roles/app/tasks/main.yml", [edit("write", "restart"), breakdown()])
    project.write("roles/app/handlers/main.yml", [tool("restart")])
    project.site(play(roles=["app"], **lost))
    project.write("other.yml", [play(roles=["app"], **other)])
    sqlite.first(**ONE)
    sqlite.run(playbook="other.yml", **ONE)
    assert (log(), sqlite.owed()) == ([], {"h1 restart"})


def test_the_user_whose_service_it_is_and_the_address_of_a_computed_delegate_count(project, sqlite, log):
    project.write("hosts", 'user ansible_user="{{ stage }}"\nweb\n[lb]\nlb1 ansible_host="{{ stage }}.invalid"\n')
    handlers = [
        {"name": "user", "raw": "./systemctl --user restart app"},
        tool("web", delegate_to="{{ groups['lb'][0] }}"),
    ]
    stories = {host: [edit("write", host)] for host in ("user", "web")}
    project.site(play([*each_on_its_host(stories), breakdown()], handlers, hosts="user,web"))
    sqlite.first("-e", "stage=staging", inventory="hosts")
    sqlite.run("-e", "stage=live", inventory="hosts")
    assert log() == []
    sqlite.run("-e", "stage=staging", inventory="hosts")
    assert (log(), sqlite.owed()) == (["--user restart app", "web web"], set())


def test_a_delivery_asks_about_the_rescue_of_a_health_check(project, sqlite, log):
    check = {"block": [tool("health", vars={"belfry_needed": True})], "rescue": [tool("rollback")]}
    project.site(play([edit("write", "restart")], [tool("restart")], post_tasks=[check]))
    assert "rollback" in sqlite.first("-e", "belfry_hold=all", **ONE).stderr
    log()
    project.write("broken-health", "")
    run = sqlite.run(*DELIVER[:4], **ONE)
    assert (run.rc, log(), "rollback" in run.recap) == (2, [], True)


def test_handlers_that_were_held_together_stay_together_after_one_has_failed(project, sqlite, log):
    handlers = [{"name": name, "raw": f"./tool {name}"} for name in ("migrate", "switch")]
    project.site(play([edit("schema", "migrate"), edit("release", "switch")], handlers))
    sqlite.first("-e", "belfry_hold=all", **ONE)
    project.write("broken-migrate", "")
    assert sqlite.run(*DELIVER, "-e", "belfry_deliver_only=migrate", **ONE).rc == 2
    handlers[0]["vars"] = {"belfry_replay": "never"}
    project.site(play([edit("schema", "migrate"), edit("release", "switch")], handlers))
    run = sqlite.run(*DELIVER, **ONE)
    assert (log(), "must run together with `migrate`" in run.recap) == ([], True), run


@pytest.mark.slow
@pytest.mark.parametrize("is_expected", [False, True])
def test_a_restart_that_expects_to_lose_its_connection_is_then_in_doubt(project, sqlite, log, is_expected):
    project.write("ssh", '#!/bin/sh\ntest -e up || exit 255\nfor line; do :; done; sh -c "$line"\n').chmod(0o755)
    by_ssh = {"ansible_connection": "ssh", "ansible_ssh_executable": "./ssh"}
    restart = systemctl("restart", vars=by_ssh, ignore_unreachable=is_expected)
    project.site(play([edit("write", "restart")], [restart]))
    sqlite.first(**ONE)
    project.write("up", "")
    assert ("in doubt" in sqlite.run(**ONE).recap) == is_expected
    assert (log(), sqlite.owed()) == (([], {"h1 restart"}) if is_expected else (["restart h1"], set()))
