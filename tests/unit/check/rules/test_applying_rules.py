"""The rules on changes that nothing applies, and on handlers that apply them needlessly."""

from dataclasses import replace

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._check.static_review import _cause_of
from unit.builders import command, findings, flush, handler, outline, role, service, step, verdicts, when

RESTART, RELOAD = service("restart", "restarted", unit="app"), service("reload", "reloaded", unit="app")
START, STOP = service("start", "started", unit="app"), service("stop", "stopped", unit="app")
DAEMON_RELOAD = command("daemon-reload", "systemctl daemon-reload")
UNIT_FILE = "/etc/systemd/system/app.service"
UNIT_TEXT = "[Service]\nEnvironmentFile=-/srv/env\nExecStart=/opt/app/run \\\n  --config /srv/conf/app.yml\n"
COMPOSE = "community.docker.docker_compose_v2"


def write(path, *notify, content="", **fields):
    return step("write", *notify, action="copy", args={"dest": path, "content": content}, **fields)


def task(action, *notify, fields=(), **args):
    return step(action, *notify, action=action, args=args, **dict(fields))


def compose(state, name="apply"):
    return handler(name, action=COMPOSE, args={"project_src": "/opt/shop/", "state": state})


def severities(rule, tasks, *handlers):
    return [severity for severity, _place in verdicts(rule, outline(tasks, handlers))]


@pytest.mark.parametrize(
    ("line", "path", "expected"),
    [
        ("ssl_certificate /etc/ssl/a.crt;", "/etc/ssl/a.crt", ["warning"]),
        ('key_file: "{{ folder }}/a.key"', "/srv/keys/a.key", ["warning"]),
        ("tls = {{ unknown_cert }}", "{{unknown_cert}}", ["warning"]),
        ("Include sites/*.conf", "/etc/app/sites/shop.conf", ["warning"]),
        ("Include sites/*.conf", "/etc/app/sites/shop.txt", []),
        ("# ssl_certificate /etc/ssl/a.crt;", "/etc/ssl/a.crt", []),
        ("ssl_certificate /etc/ssl/a.crt;", "/etc/ssl/b.crt", []),
        ("alias /srv/certs/index.txt;", "/srv/certs/index.txt", []),
        ("", "/etc/app/sites-enabled/shop", ["note"]),
        ("", "/etc/default/app", ["note"]),
        ("", "/etc/default/grub", []),
        ("", "/etc/app/15/main/app.conf", ["note"]),
        ("", "/etc/app/15/main/client.conf", []),
        ("bind :443 ssl crt /srv/pem/", "/srv/pem/a.pem", ["warning"]),
        ("env_file:\n  - ./env/web\n  - b", "/etc/app/env/web", ["warning"]),
    ],
)
def test_missing_notify_for_what_a_config_uses(line, path, expected):
    config = write("/etc/app/main.cf", "reload", content=line, values={"folder": "/srv/keys"})
    assert severities("missing-notify", [write(path), config], RELOAD) == expected


def test_missing_notify_spares_a_fragment():
    tasks = [write("/etc/app/conf.d/a"), task("assemble", "reload", src="/etc/app/conf.d/", dest="/etc/app/all.conf")]
    assert severities("missing-notify", tasks, RELOAD) == []


def test_missing_notify_offers_the_topic_that_the_neighbour_notifies():
    restart = service("restart", "restarted", listen=("apply",))
    (finding,) = findings("missing-notify", outline([write("/etc/app/a", "apply"), write("/etc/app/b.ini")], [restart]))
    assert finding.message.endswith("does not notify `apply`")


def test_evidence_from_another_role_gives_a_note():
    config = write("/etc/app/main.cf", "reload", content="cert /srv/a.pem", role=role("app", path="/app"))
    assert severities("missing-notify", [write("/srv/a.pem"), config], RELOAD) == ["note"]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (write("/srv/env"), ["warning"]),
        (write("/srv/env", "daemon-reload"), ["warning"]),
        (write("/srv/env", "the caller's"), []),
        (write("/srv/env", gates={"not env.stat.exists"}), []),
        (write("/srv/conf/app.yml"), ["note"]),
        (task("get_url", dest="/opt/app/run", mode="0755"), ["note"]),
        (task("git", dest="/opt/app"), ["note"]),
        (task("git", dest="/opt/application"), []),
        (task("pip", requirements="r.txt", virtualenv="/opt/app"), ["note"]),
        (task("unarchive", dest="/opt/app", creates="/opt/app/run"), []),
        (task("file", path="/opt/app", state="link"), ["note"]),
        (task("dnf", name="app-{{ app_version }}"), ["note"]),
        (task("apt", name=["curl", "app-server=1.2"], fields={"registers": {"retried"}}), ["note"]),
        (task("dnf", name="app", state="latest"), []),
        (task("apt", name="app", state="latest"), []),
        (task("dnf", name="app"), []),
        (task("dnf", name="app-tools", state="latest"), []),
        (write(f"{UNIT_FILE}.d/a.conf", "daemon-reload", content="LimitNOFILE=9"), ["warning"]),
        (write(f"{UNIT_FILE}.d/a.conf", "daemon-reload", content="Restart=always"), []),
    ],
)
def test_missing_notify_for_what_a_unit_uses(change, expected):
    unit = write(UNIT_FILE, "daemon-reload", "restart", content=UNIT_TEXT)
    assert severities("missing-notify", [change, unit], DAEMON_RELOAD, RESTART) == expected


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([task("service", name="app", state="stopped")], []),
        ([], [task("service", name="app", state="restarted", fields={"gates": {"upgrading"}})]),
        ([], [step("always", "restart", changed_when=[True])]),
        ([write(f"{UNIT_FILE}.d/a.conf", content="Type=oneshot")], []),
    ],
    ids=["stopped first", "restarted later", "always notified", "oneshot"],
)
def test_missing_notify_spares_a_change_that_needs_no_handler(before, after):
    tasks = [*before, write("/srv/env"), write(UNIT_FILE, "restart", content=UNIT_TEXT), *after]
    places = [place for _severity, place in verdicts("missing-notify", outline(tasks, [RESTART]))]
    assert tasks[len(before)].place not in places


PULL = task(f"{COMPOSE}_pull", project_src="/opt/shop")


@pytest.mark.parametrize(
    ("tasks", "fires"),
    [
        ([PULL], True),
        ([write("/opt/shop/compose.yml")], True),
        ([task("command", cmd="docker pull web")], True),
        ([task("command", cmd="docker pull web:1.2")], False),
        ([task("shell", cmd="cd /opt/shop && docker compose pull")], True),
        ([task("docker_image", name="web", source="pull", force_source=True)], True),
        ([task("docker_image", name="web", source="pull")], False),
        ([task(f"{COMPOSE}_pull", project_src="/opt/blog")], False),
        ([PULL, task(COMPOSE, project_src="/opt/shop")], False),
    ],
)
def test_missing_notify_for_an_image(tasks, fires):
    container = handler("run", action="docker_container", args={"image": "web:latest"})
    assert severities("missing-notify", tasks, compose("present"), container) == ["note"] * fires


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (task("win_copy", dest="c:/ProgramData/probe/b.yml"), ["note"]),
        (task("community.windows.win_lineinfile", path=r"C:\ProgramData\Probe\a.yml"), ["note"]),
        (task("win_copy", dest=r"C:\Certs\a.pfx"), ["warning"]),
        (task("win_copy", dest=r"C:\ProgramData\b.yml"), []),
        (task("win_service", name="probe", path="probe.exe --fast"), ["warning"]),
        (task("win_service", name="probe", start_mode="auto"), []),
    ],
)
def test_missing_notify_on_windows(change, expected):
    config = task("win_copy", "restart", dest=r"C:\ProgramData\Probe\a.yml", content=r"cert: C:\Certs\a.pfx")
    restart = handler("restart", action="win_service", args={"name": "Probe", "state": "restarted"})
    assert severities("missing-notify", [config, change], restart) == expected


COMPOSE_FILE = write("/opt/shop/docker-compose.yml", "apply", content="env_file: env/web")


@pytest.mark.parametrize(
    ("tasks", "apply", "count"),
    [
        ([COMPOSE_FILE], compose("restarted"), 1),
        ([COMPOSE_FILE, write("/opt/shop/env/web", "apply")], compose("restarted"), 2),
        ([COMPOSE_FILE], command("apply", "docker-compose -f /opt/shop/docker-compose.yml restart web"), 1),
        ([COMPOSE_FILE], command("apply", "cd /opt/shop; ./deploy; docker compose restart"), 0),
        ([COMPOSE_FILE], compose("present"), 0),
        ([COMPOSE_FILE, task(COMPOSE, project_src="/opt/shop")], compose("restarted"), 0),
        ([write("/opt/shop/web.ini", "apply")], compose("restarted"), 0),
        ([step("a", "apply")], handler("apply", action="eos_config", args={"save_when": "changed"}), 1),
        ([step("a", "apply")], handler("apply", action="eos_config", args={"save_when": "changed", "src": "a"}), 0),
    ],
)
def test_ineffective_handler(tasks, apply, count):
    assert severities("ineffective-handler", tasks, apply) == ["warning"] * count


@pytest.mark.parametrize(
    ("change", "fires"),
    [
        (write(UNIT_FILE, "daemon-reload", "reload", content=UNIT_TEXT), True),
        (write(UNIT_FILE, "daemon-reload", "start", content=UNIT_TEXT), True),
        (write(UNIT_FILE, "daemon-reload", "start", content=f"{UNIT_TEXT}Type=oneshot"), False),
        (write("/etc/app/app.conf", "stop", "start"), False),
        (write("/etc/app/app.conf", "reload", "start"), False),
        (write("/etc/app/app.conf", "start", "the caller's"), False),
        (write("/srv/work", "start"), False),
    ],
)
def test_a_start_or_a_reload_that_keeps_the_process(change, fires):
    assert severities("ineffective-handler", [change], DAEMON_RELOAD, STOP, START, RELOAD) == ["warning"] * fires


@pytest.mark.parametrize(
    ("earlier", "gates", "fires"),
    [
        ([task("dnf", name="app")], (), True),
        ([task("apt", name="unzip"), write(UNIT_FILE)], (), True),
        ([task("apt", name="{{ packages }}")], (), False),
        ([task("package", name="app", fields={"role": role("base")})], (), False),
        ([], ("restart_allowed",), False),
    ],
)
def test_start_then_restart_needs_a_second_start(earlier, gates, fires):
    tasks = [*earlier, write("/etc/app.conf", "restart"), task("service", name="app", state="started")]
    restart = service("restart", "restarted", unit="app", gates=frozenset(gates))
    assert severities("start-then-restart", tasks, restart) == ["note"] * fires


def test_a_start_after_the_daemon_reload_is_no_second_restart_and_stops_no_run():
    start = handler("start", action="systemd", args={"name": "app", "state": "started", "daemon_reload": True})
    play = outline([write(UNIT_FILE, "restart", "start")], [RESTART, start])
    (finding,) = findings("restart-before-daemon-reload", play)
    assert (finding.place, finding.stops_run("warning")) == (RESTART.place, False)


def test_missing_daemon_reload_names_the_handler_that_is_there():
    (finding,) = findings("missing-daemon-reload", outline([write(UNIT_FILE, "restart")], [DAEMON_RELOAD, RESTART]))
    assert "notify `daemon-reload` too" in finding.help


@pytest.mark.parametrize(("action", "expected"), [("package", ["note"]), ("command", [])])
def test_a_handler_that_waits_for_a_task_which_does_not_notify_it(action, expected):
    restart = service("restart", "restarted", traits={"awaited": (frozenset(["other"]),)})
    tasks = [task(action, fields={"registers": {"other"}}), write("/etc/app.conf", "restart")]
    assert severities("filtered-notify", tasks, restart) == expected


APP = {"role": role("app", path="/roles/app")}
CONFIG = write("/etc/app/appd.conf", "restart")
VHOST = "/etc/app/sites-available/shop"


@pytest.mark.parametrize(
    ("tasks", "fires"),
    [
        pytest.param([CONFIG, write("/etc/app/schema.xml")], True, id="a config beside"),
        pytest.param([CONFIG, write("/etc/app/pipelines.mermaid")], False, id="another kind of file"),
        pytest.param([CONFIG, write("/etc/app/serial")], False, id="no ending"),
        pytest.param([CONFIG, write("/etc/app/client.conf")], False, id="a client's"),
        pytest.param([write("/etc/a/snmpd.conf", "restart"), write("/etc/a/snmp.conf")], False, id="not the daemon's"),
        pytest.param([CONFIG, write("/etc/app/a.cnf"), task("command", cmd="ssl -c a.cnf")], False, id="for a command"),
        pytest.param([CONFIG, write("/etc/app/a.cnf"), task("command", cmd="chmod 600 a.cnf")], True, id="only chmod"),
        pytest.param([CONFIG, write("/etc/app/a.cnf"), task("command", cmd="ctl reload")], False, id="another tool"),
        pytest.param([CONFIG, write("/etc/app/a.cnf"), write("/etc/app/a.cnf")], True, id="one note for a file"),
        pytest.param([CONFIG, write("/etc/app/a.cnf", gates={"installed.changed"})], False, id="after a change"),
        pytest.param(
            [CONFIG, write("/etc/app/a.cnf"), task("file", path="/etc/app/a.cnf", state="absent")],
            False,
            id="temporary",
        ),
        pytest.param([write(VHOST)], True, id="a virtual host"),
        pytest.param([task("file", path="/etc/app/sites-enabled/old", state="absent")], False, id="an old link"),
        pytest.param([task("file", path="/etc/app/sites-enabled/shop", state="link")], True, id="a package's site"),
        pytest.param(
            [write(VHOST, "restart"), task("file", path="/etc/app/sites-enabled/shop", state="link")],
            False,
            id="its link",
        ),
        pytest.param([task("pip", name="app<9")], False, id="a client library"),
        pytest.param([task("pip", name="app==9"), write(UNIT_FILE, "restart")], True, id="a service from pip"),
    ],
)
def test_missing_notify_notes_only_what_the_service_may_read(tasks, fires):
    assert severities("missing-notify", tasks, RESTART) == ["note"] * fires


@pytest.mark.parametrize(
    ("path", "fires"),
    [
        ("/opt/app/conf/jvm.options", True),
        ("{{ app_config_folder }}/a.yml", True),
        ("{{ app_config }}", True),
        ("{{ app_client_config }}", False),
        ("/etc/app-exporter/a.yml", False),
        ("/usr/share/app/a.json", False),
        ("/srv/keys/another-program.key", False),
        ("/usr/local/share/ca-certificates/a.crt", False),
    ],
)
def test_missing_notify_in_the_role_of_a_service(path, fires):
    restart = service("restart", "restarted", unit="app", **APP)
    assert severities("missing-notify", [write(path, **APP)], restart) == ["note"] * fires
    assert severities("missing-notify", [write(path, role=role("other", path="/roles/other"))], restart) == []


@pytest.mark.parametrize(
    ("state", "handlers", "fires"),
    [
        ("started", [], True),
        ("restarted", [], False),
        ("{{ wanted }}", [], False),
        ("started", [service("restart", "restarted", unit="{{ unit }}")], False),
        ("started", [command("restart", "appctl reload", **APP)], False),
    ],
)
def test_missing_notify_for_a_service_with_no_handler(state, handlers, fires):
    tasks = [write(path, **APP) for path in ("/etc/app.conf", "/etc/default/app")]
    tasks.append(task("service", name="app", state=state, fields=APP))
    found = findings("missing-notify", outline(tasks, handlers))
    assert ["nothing restarts" in each.message for each in found] == [True] * fires


@pytest.mark.parametrize(("reader", "expected"), [("systemctl daemon-reload", ["warning"]), ("./apply", [])])
def test_a_result_that_only_a_daemon_reload_reads_applies_nothing(reader, expected):
    unit = write(UNIT_FILE, content=UNIT_TEXT, registers=frozenset(["unit"]))
    tasks = [CONFIG, unit, task("command", cmd=reader, fields={"gates": {"unit.changed"}})]
    assert severities("missing-notify", tasks, RESTART) == expected


def put(state, **args):
    return task("systemd", name="app", state=state, **args)


@pytest.mark.parametrize(
    ("tasks", "expected"),
    [
        ([write(UNIT_FILE), put("restarted")], ["warning"]),
        ([write(UNIT_FILE, "daemon-reload"), put("restarted")], ["warning"]),
        ([write(UNIT_FILE, "daemon-reload"), flush(), put("restarted")], []),
        ([write(UNIT_FILE), put("restarted", daemon_reload=True)], []),
        ([write(UNIT_FILE), write(f"{UNIT_FILE}.d/a.conf"), put("started")], ["note"]),
        ([write(UNIT_FILE, "daemon-reload"), put("started")], []),
        ([write(UNIT_FILE), put("started"), task("systemd", daemon_reload=True)], []),
        ([write(UNIT_FILE)], []),
    ],
)
def test_missing_daemon_reload_before_a_task(tasks, expected):
    assert severities("missing-daemon-reload", tasks, DAEMON_RELOAD) == expected


LISTENS = write(
    "/etc/app.conf", "restart", content="listen = 127.0.0.1:8443\ndb_port = 5432\nhttp.port: {{ web_port }}"
)
WAIT = task("wait_for", port=8443)


@pytest.mark.parametrize(
    ("tasks", "expected"),
    [
        ([LISTENS, WAIT], ["warning"]),
        ([LISTENS, task("uri", url="http://localhost:{{ web_port }}/health")], ["warning"]),
        ([LISTENS, put("started"), WAIT], ["note"]),
        ([CONFIG, put("started"), WAIT], []),
        ([CONFIG, WAIT], []),
        ([LISTENS, flush(gates={"x"}, unreached="when"), WAIT], []),
        ([LISTENS, put("restarted"), WAIT], []),
        ([LISTENS, task("wait_for", port=5432)], []),
        ([LISTENS, task("wait_for", port=8443, host="db")], []),
        ([LISTENS, task("wait_for", port=8443, state="drained")], []),
        ([WAIT, LISTENS], []),
    ],
)
def test_missing_flush_before_a_request(tasks, expected):
    assert severities("missing-flush", tasks, RESTART) == expected


SOURCE = write("/etc/apt/sources.list.d/app.list", "update")


@pytest.mark.parametrize(
    ("tasks", "fires"),
    [
        ([SOURCE, task("apt", name="app")], True),
        ([SOURCE, task("apt", name="app", update_cache=True)], False),
        ([SOURCE, task("command", cmd="apt-get update"), task("apt", name="app")], False),
        ([SOURCE, task("apt", name="curl"), flush(), task("apt", name="app")], False),
        ([task("apt_repository", "update", repo="deb x"), task("apt", name="app")], False),
    ],
)
def test_missing_flush_before_an_install(tasks, fires):
    update = handler("update", action="apt", args={"update_cache": True})
    assert severities("missing-flush", tasks, update) == ["warning"] * fires


@pytest.mark.parametrize(("later", "fires"), [(step("print"), True), (step("other", **APP), False), (WAIT, False)])
def test_start_then_restart_needs_the_restart_to_follow_at_once(later, fires):
    assert severities("start-then-restart", [CONFIG, put("started"), later], RESTART) == ["note"] * fires


@pytest.mark.parametrize(
    ("name", "gates", "fires"),
    [
        ("app", {"ansible_os_family == 'Debian'"}, True),
        ("app", {"app_version == 'latest'"}, False),
        ("app{{ suffix }}", (), False),
        (["app-1.2", "tools"], (), False),
    ],
)
def test_unpinned_notifier_spares_an_upgrade_that_was_asked_for(name, gates, fires):
    install = task("dnf", "restart", name=name, state="latest", fields={"gates": frozenset(gates)})
    assert severities("unpinned-notifier", [install], RESTART) == ["note"] * fires


@pytest.mark.parametrize(
    ("tasks", "restart", "count"),
    [
        pytest.param([task("dnf", "daemon-reload", "restart")] * 2, RESTART, 1, id="a package may bring a unit"),
        pytest.param([write(UNIT_FILE, "daemon-reload", "restart")], RESTART, 0, id="a warning says so"),
        pytest.param([write("/etc/app.conf", "daemon-reload", "restart")], RESTART, 0, id="no unit changes"),
        pytest.param(
            [task("dnf", "daemon-reload", "restart")],
            command("restart", "systemctl daemon-reload; systemctl restart app"),
            0,
            id="the restart reloads",
        ),
    ],
)
def test_notify_order_ignored_with_a_daemon_reload(tasks, restart, count):
    assert severities("notify-order-ignored", tasks, restart, DAEMON_RELOAD) == ["note"] * count


@pytest.mark.parametrize(
    ("of_certificate", "of_config", "of_handler", "expected"),
    [
        ("arbiter is defined", "arbiter is defined", "restarts_allowed", ["warning"]),
        ("arbiter is defined and tls", "arbiter is defined", "true", ["warning"]),
        ("arbiter is not defined", "arbiter is defined", "true", []),
        ("kind == 'web'", "true", "kind == 'db'", []),
        ("is_web", "is_db", "true", ["note"]),
    ],
)
def test_missing_notify_names_a_handler_for_the_same_hosts(of_certificate, of_config, of_handler, expected):
    def gates(condition):
        return frozenset([condition]) - {"true"}

    config = write("/etc/app/main.cf", "restart", content="cert /srv/a.pem", gates=gates(of_config))
    restart = service("restart", "restarted", unit="app", gates=gates(of_handler))
    assert severities("missing-notify", [write("/srv/a.pem", gates=gates(of_certificate)), config], restart) == expected


@pytest.mark.parametrize(("timer", "expected"), [("app.timer", []), ("backup.timer", ["warning", "note"])])
def test_a_unit_that_a_timer_starts_reads_its_files_anew(timer, expected):
    tasks = [write("/srv/env"), write("/opt/app/run"), write(UNIT_FILE, "restart", content=UNIT_TEXT)]
    assert severities("missing-notify", [*tasks, task("service", name=timer, state="started")], RESTART) == expected


@pytest.mark.parametrize(("path", "fires"), [("{{ temp_config.path }}", False), ("{{ template_path }}", True)])
def test_missing_notify_spares_a_temporary_file(path, fires):
    assert severities("missing-notify", [write(path, "restart"), write(path)], RESTART) == ["note"] * fires


@pytest.mark.parametrize(("path", "fires"), [("/etc/prometheus/web.yml", False), ("/etc/app/web.yml", True)])
def test_missing_notify_spares_a_certificate_that_is_loaded_anyway(path, fires):
    tasks = [write("/srv/a.pem"), write(path, "restart", content="cert_file: /srv/a.pem")]
    assert severities("missing-notify", tasks, RESTART) == ["warning"] * fires


@pytest.mark.parametrize(("name", "severity"), [("start app", "note"), ("restart app", "warning")])
def test_a_start_after_an_edit_of_the_config_may_be_meant(name, severity):
    start = service(name, "started", unit="app")
    assert severities("ineffective-handler", [write("/etc/app/app.conf", name)], start) == [severity]


@pytest.mark.parametrize(("fields", "fires"), [({}, True), (APP, False)])
def test_start_then_restart_spares_a_role(fields, fires):
    assert severities("start-then-restart", [CONFIG, put("started", fields=fields)], RESTART) == ["note"] * fires


@pytest.mark.parametrize(("condition", "fires"), [("init == 'systemd'", True), ("init != 'systemd'", False)])
def test_missing_daemon_reload_spares_a_restart_for_other_hosts(condition, fires):
    tasks = [write(UNIT_FILE, gates={"init == 'systemd'"}), put("restarted", fields={"gates": {condition}})]
    assert severities("missing-daemon-reload", tasks) == ["warning"] * fires


@pytest.mark.parametrize(("line", "fires"), [("/opt/reload-units", False), ("/opt/migrate", True)])
def test_missing_daemon_reload_spares_a_reload_by_an_unknown_tool(line, fires):
    tasks = [write(UNIT_FILE, "tool", "restart")]
    assert severities("missing-daemon-reload", tasks, command("tool", line), RESTART) == ["warning"] * fires


@pytest.mark.parametrize(("enabled", "fires"), [(True, False), (False, True)])
def test_a_stop_that_makes_way_for_an_upgrade_is_meant_to_end(enabled, fires):
    tasks = [CONFIG, put("stopped", enabled=enabled), task("unarchive", dest="/opt/app")]
    assert severities("restart-revives-stopped", tasks, RESTART) == ["warning"] * fires


@pytest.mark.parametrize(("names", "fires"), [(["apply"], False), (["migrate", "restart"], True)])
def test_filtered_notify_spares_one_of_the_listeners_of_a_topic(names, fires):
    migrate = handler("migrate", listen=("apply",), traits={"awaited": (frozenset(["code"]),)})
    tasks = [step("code", "apply", registers=frozenset(["code"])), write("/etc/app.conf", *names)]
    restart = service("restart", "restarted", listen=("apply",))
    assert severities("filtered-notify", tasks, migrate, restart) == ["warning"] * fires


@pytest.mark.parametrize(("between", "fires"), [(flush(unreached="when"), False), (step("print"), True)])
def test_a_conditional_flush_may_run_the_restart_before_the_stop(between, fires):
    assert severities("restart-revives-stopped", [CONFIG, between, put("stopped")], RESTART) == ["warning"] * fires


def test_missing_flush_takes_an_empty_variable_for_no_port():
    config = write("/etc/app.conf", "restart", content="port = {{ db_port }}", values={"db_port": ""})
    assert severities("missing-flush", [config, step("print")], RESTART) == []


@pytest.mark.parametrize(("line", "fires"), [("Restart=on-failure", False), ("RuntimeDirectory=app", True)])
def test_a_setting_that_needs_no_restart_may_be_loaded_after_one(line, fires):
    tasks = [CONFIG, write(f"{UNIT_FILE}.d/a.conf", "daemon-reload", content=line)]
    assert severities("restart-before-daemon-reload", tasks, RESTART, DAEMON_RELOAD) == ["warning"] * fires


@pytest.mark.parametrize(("unit", "fires"), [("postgresql@", False), ("postgersql", True)])
def test_a_template_unit_is_no_misspelt_service(unit, fires):
    tasks = [write(f"/etc/systemd/system/{unit}.service.d/a.conf", "restart")]
    restart = service("restart", "restarted", unit="postgresql")
    assert severities("misspelt-service", tasks, restart) == ["warning"] * fires


@pytest.mark.parametrize("is_ignored", [True, False])
def test_a_config_test_whose_failure_is_ignored_is_no_guard(is_ignored):
    handlers = service("reload", "reloaded"), command("test", "nginx -t", ignores_errors=is_ignored)
    assert severities("validate-after-apply", [step("a", "reload", "test")], *handlers) == ["warning"] * (
        not is_ignored
    )


@pytest.mark.parametrize(
    ("values", "expected"), [({"wanted": "stopped"}, "warning"), ({"wanted": "started"}, "note"), ({}, "note")]
)
def test_a_variable_state_is_a_warning_only_where_it_says_stopped(values, expected):
    tasks = [put("{{ wanted }}", fields={"values": values}), CONFIG]
    assert severities("restart-revives-stopped", tasks, RESTART) == [expected]


@pytest.mark.parametrize(("loop", "fires"), [("{{ workers }}", True), ("{{ spare }}", False)])
def test_two_loops_name_different_services(loop, fires):
    stop = task("systemd", name="app@{{ item }}", state="stopped", fields={"loop_templates": (loop,)})
    restart = service("restart", "restarted", unit="app@{{ item }}", loop_templates=("{{ workers }}",))
    assert severities("restart-revives-stopped", [CONFIG, stop], restart) == ["warning"] * fires


@pytest.mark.parametrize(("gate", "fires"), [("uninstall", False), ("is_test", True)])
def test_no_handler_revives_a_service_after_the_end_of_the_play(gate, fires):
    stop = put("stopped", enabled=False, fields={"gates": frozenset(["uninstall"])})
    end = step("end", action="meta", meta="end_host", gates=frozenset([gate]))
    assert severities("restart-revives-stopped", [stop, end, CONFIG], RESTART) == ["warning"] * fires


@pytest.mark.parametrize(("meta", "fires"), [("reset_connection", False), ("clear_facts", True)])
def test_some_meta_handlers_ignore_an_inherited_condition(meta, fires):
    own = handler("restart", action="meta", meta=meta, conditions=when("web", inherited=True))
    assert severities("inherited-condition", [CONFIG], own) == ["warning"] * fires


@pytest.mark.parametrize(("fact", "fires"), [("driver", False), ("other", True)])
def test_a_fact_may_stand_for_the_awaited_result(fact, fires):
    restart = service("restart", "restarted", traits={"awaited": (frozenset(["driver"]),)})
    tasks = [step("a", "restart", registers=frozenset(["driver"])), CONFIG, step("b", facts=frozenset([fact]))]
    assert severities("filtered-notify", tasks, restart) == ["warning"] * fires


def test_a_request_that_changes_something_may_suit_the_old_process():
    request = task("uri", url="http://localhost:8443/config", method="PATCH")
    assert severities("missing-flush", [LISTENS, request], RESTART) == ["note"]


@pytest.mark.parametrize(
    ("line", "other", "expected"),
    [
        ("systemctl reload app", "systemctl reload app", "note"),
        ("systemctl daemon-reload", "systemctl daemon-reload", "note"),
        ("systemctl reload app", "systemctl reload db", "warning"),
    ],
)
def test_a_shadowing_handler_that_differs_only_in_its_when(line, other, expected):
    own, winner = command("apply", line, **APP), command("apply", other, role=role("db"), gates=frozenset(["live"]))
    play = outline([step("write", "apply", **APP)], [own], [winner])
    assert verdicts("shadowed-handler", play) == [(expected, own.place)]


@pytest.mark.parametrize(("is_written", "expected"), [(False, "note"), (True, "warning")])
def test_a_copy_on_the_host_may_be_applied_by_what_renews_its_original(is_written, expected):
    copy = task("copy", src="/srv/live/a.crt", dest="/etc/ssl/a.crt", remote_src=True)
    config = write("/etc/app/main.cf", "reload", content="ssl_certificate /etc/ssl/a.crt;")
    assert severities("missing-notify", [write("/srv/live/a.crt")] * is_written + [copy, config], RELOAD) == [expected]


@pytest.mark.parametrize(
    ("module", "name", "fires"), [("apt", "app-15", False), ("apt", "app=15", True), ("dnf", "app-15", True)]
)
def test_a_number_in_the_name_of_an_apt_package_is_no_version(module, name, fires):
    assert severities("missing-notify", [task(module, name=name)], RESTART) == ["note"] * fires


@pytest.mark.parametrize("rule", ["restart-before-daemon-reload", "notify-order-ignored"])
def test_a_timer_may_restart_before_the_daemon_reload(rule):
    timer = write("/etc/systemd/system/app.timer", "daemon-reload", "restart")
    assert severities(rule, [timer], service("restart", "restarted", unit="app.timer"), DAEMON_RELOAD) == []


def test_notify_order_is_no_news_once_a_warning_moves_the_handler():
    tasks = [write(UNIT_FILE, "daemon-reload", "restart"), step("other", "daemon-reload", "restart db")]
    handlers = service("restart db", "restarted", unit="db"), RESTART, DAEMON_RELOAD
    assert severities("notify-order-ignored", tasks, *handlers) == []
    assert severities("notify-order-ignored", tasks[1:], *handlers) == ["note"]


def test_notify_order_is_kept_by_a_handler_that_notifies_the_other():
    build = command("build", "make", "restart")
    assert severities("notify-order-ignored", [step("code", "build", "restart")], RESTART, build) == []


@pytest.mark.parametrize(
    ("unit", "fields", "expected"),
    [
        ("{{ web }}", {}, []),
        ("{{ web }}", {"gates": frozenset(["live"])}, ["note"]),
        ("{{ web }}", {"settings": "another parameter"}, ["warning"] * 2),
        ("{{ web }}", {"loop_templates": ("{{ sites }}",)}, ["warning"] * 2),
        ("{{ db }}", {}, ["warning"] * 2),
    ],
)
def test_namesakes_with_one_variable_for_their_service(unit, fields, expected):
    losers = [[service("restart", "restarted", unit="{{ web }}", role=role(name))] for name in "ab"]
    winner = service("restart", "restarted", unit=unit, role=role("c"), **fields)
    play = outline([step("write", "restart", **APP)], *losers, [winner])
    assert [each.severity for each in findings("shadowed-handler", play)] == expected


@pytest.mark.parametrize(("target", "expected"), [("blog", "note"), ("shop", "warning")])
def test_two_uses_of_a_role_may_differ_only_in_a_condition(target, expected):
    first = handler("restart", settings="on", target="blog", **APP)
    play = outline([step("write", "restart", **APP)], [first], [replace(first, settings="off", target=target)])
    assert verdicts("shadowed-handler", play) == [(expected, first.place)]


def test_no_handler_is_shadowed_for_a_task_that_never_changes():
    assert severities("shadowed-handler", [task("set_fact", "restart")], handler("restart"), handler("restart")) == []


def test_one_role_under_two_names_shadows_once():
    own = handler("restart", **APP)
    plays = [outline([step("a", "restart", **APP)], [own], [handler("restart", role=role(n))]) for n in ("db", "x/db")]
    assert len({_cause_of(each) for play in plays for each in findings("shadowed-handler", play)}) == 1


@pytest.mark.parametrize(("become", "expected"), [("root", "warning"), ("unset", "note")])
def test_one_task_without_become_hints_that_the_login_is_root(become, expected):
    tasks = [write("/etc/a", "restart", traits={"become": "root"}), write("/etc/b", traits={"become": become})]
    restart = service("restart", "restarted", traits={"become": "unset"})
    assert severities("handler-without-become", tasks, restart) == [expected]


@pytest.mark.parametrize("line", ["Restart=always", "MemoryMax=1G", "User=app"])
def test_any_drop_in_needs_the_daemon_reload(line):
    notifying = write(f"{UNIT_FILE}.d/a.conf", "restart", content=line)
    assert severities("missing-daemon-reload", [notifying], RESTART) == ["warning"]
    tasks = [write(f"{UNIT_FILE}.d/a.conf", content=line), put("restarted")]
    assert severities("missing-daemon-reload", tasks) == ["warning"]


def test_notify_order_does_not_matter_after_a_task_has_reloaded_systemd():
    tasks = [write(UNIT_FILE, "daemon-reload", "restart"), put("started", daemon_reload=True)]
    assert severities("notify-order-ignored", tasks, RESTART, DAEMON_RELOAD) == []


@pytest.mark.parametrize(("extra", "expected"), [("enabled", "note"), ("daemon-reload", "warning")])
def test_a_shadowed_handler_that_only_adds_enabled(extra, expected):
    own = service("reload", "reloaded", traits={"extras": frozenset([extra])}, **APP)
    play = outline([step("write", "reload", **APP)], [own], [service("reload", "reloaded", role=role("db"))])
    assert verdicts("shadowed-handler", play) == [(expected, own.place)]
