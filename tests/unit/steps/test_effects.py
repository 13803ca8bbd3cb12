"""What a task does is read from its module and arguments, under any spelling."""

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.effects import Unit
from ansible_collections.belfry.handlers.plugins.plugin_utils._steps.commands import tests_service as is_test_of
from ansible_collections.belfry.handlers.plugins.plugin_utils._steps.effects import effects_of
from ansible_collections.belfry.handlers.plugins.plugin_utils._templates.conditions import terms_of

SERVICE_MODULES = [
    *(
        prefix + module
        for prefix in ("", "ansible.builtin.", "ansible.legacy.")
        for module in ("service", "systemd", "systemd_service", "sysvinit")
    ),
    *("win_service", "ansible.windows.win_service", "ansible.builtin.win_service"),
]
STATES = {"started": "start", "stopped": "stop", "restarted": "restart", "reloaded": "reload"}


def acts(action, args, **more):
    return [f"{act.verb} {act.unit.name}".strip() for act in effects_of(action, args, [], **more).acts]


def unit(action, args, **more):
    [act] = effects_of(action, args, [], **more).acts
    return act.unit


def stopped(name, module="service", **args):
    return unit(module, {"name": name, "state": "stopped", **args})


@pytest.mark.parametrize("module", SERVICE_MODULES)
def test_service_modules(module):
    for state, verb in STATES.items():
        for name in ("nginx", "nginx.service"):
            assert acts(module, {"name": name, "state": state}) == [f"{verb} nginx"]


@pytest.mark.parametrize(
    ("module", "args", "expected"),
    [
        ("systemd", {"unit": "a", "state": "stopped"}, ["stop a"]),
        ("systemd", {"service": "a.socket", "state": "stopped"}, ["stop a.socket"]),
        ("systemd", {"daemon_reload": "yes"}, ["daemon-reload"]),
        ("systemd", {"daemon-reload": True, "name": "a", "state": "restarted"}, ["daemon-reload", "restart a"]),
        ("systemd", {"daemon_reload": "no", "name": "a", "enabled": True}, []),
        ("service", {"name": "a", "state": "{{ wanted }}"}, ["unknown a"]),
        ("service", {"_variable_params": "{{ arguments }}"}, ["unknown"]),
        ("acme.tools.service", {"name": "a", "state": "stopped"}, []),
        ("community.general.supervisorctl", {"name": "a", "state": "started"}, ["unknown a"]),
        ("debug", {"msg": "systemctl stop a"}, []),
        ("command", {"cmd": "systemctl stop a"}, ["stop a"]),
        ("command", {"argv": ["/bin/systemctl", "stop", "a"]}, ["stop a"]),
        ("command", {"argv": ["logger", "now; systemctl stop a"]}, []),
        ("command", {"cmd": "systemctl stop a", "removes": "/run/a.pid"}, ["unknown a"]),
        ("ansible.windows.win_shell", {"_raw_params": "Start-Service a"}, ["unknown"]),
    ],
)
def test_arguments(module, args, expected):
    assert acts(module, args) == expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("systemctl restart nginx.service", ["restart nginx"]),
        ("sudo -n /usr/bin/systemctl --no-block stop a b", ["stop a", "stop b"]),
        ("LANG=C systemctl --job-mode replace start 'a'", ["start a"]),
        ("systemctl disable --now a", ["stop a"]),
        ("systemctl daemon-reload && systemctl try-restart a", ["daemon-reload", "restart a"]),
        ("systemctl stop a || true", ["stop a"]),
        ("systemctl stop \\\n a # b\nsystemctl start a", ["stop a", "start a"]),
        ("systemctl stop a > /var/log/out 2>&1", ["stop a"]),
        ("systemctl stop a | tee out", ["stop a"]),
        ('systemctl stop "{{ name | default("a") }}"', ['stop {{name|default("a")}}']),
        ("service nginx reload", ["reload nginx"]),
        ("service openvpn stop office", ["stop openvpn office"]),
        ("invoke-rc.d nginx force-reload", ["reload nginx"]),
        ("/etc/init.d/nginx stop", ["stop nginx"]),
        ("nginx -t && nginx -s reload", ["test nginx", "reload nginx"]),
        ("apache2ctl configtest", ["test apache2ctl"]),
        ("service nginx configtest", ["test nginx"]),
        ("systemctl status a", []),
        ("systemctl -H other stop a", []),
        ("ssh other 'sync; systemctl stop a'", []),
        ("echo 'unclosed; systemctl stop a", []),
        ("systemctl {{ verb }} a", ["unknown"]),
        ("systemctl stop $UNIT", ["unknown"]),
        ("systemctl start 'a@*'", ["unknown"]),
        ("if true; then\n systemctl stop a\nfi", ["unknown"]),
        ("test -f x || systemctl stop a", ["unknown"]),
        ("test -f x && systemctl stop a || true", ["unknown"]),
        ("cat > later.sh <<END\nsystemctl stop a\nEND", ["unknown"]),
        ("{% if x %}\nsync\n{% endif %}\nsystemctl stop a", ["unknown"]),
        ("/opt/app/control restart", ["unknown"]),
    ],
)
def test_command_lines(line, expected):
    for module in ("command", "ansible.builtin.shell", "raw"):
        assert acts(module, {"_raw_params": line}) == expected


def test_what_starts_a_stopped_service():
    def starts(module, args):
        return effects_of(module, args, []).acts[0].starts

    verbs = ("start", "restart", "reload-or-restart", "try-restart", "reload", "stop")
    assert [verb for verb in verbs if starts("command", {"cmd": f"systemctl {verb} a"})] == list(verbs[:3])
    assert [state for state in STATES if not starts("service", {"name": "a", "state": state})] == ["stopped"]


def test_the_same_service():
    assert stopped("{{app}}.service") == stopped("{{ app }}") == unit("shell", {"cmd": "service {{  app }} stop"})
    assert stopped("W3SVC", "win_service") == stopped("w3svc", "win_service")
    assert stopped("a", "systemd", scope="user") == unit("command", {"cmd": "systemctl --user stop a"})


def test_different_services():
    looped = {"name": "{{ each }}", "state": "stopped"}
    units = [
        *map(stopped, ("a", "A", "a.socket", "{{ a }}", "{{ b }}")),
        stopped("a", arguments="eth0"),
        *(unit("systemd", {"name": "a", "state": "stopped", "scope": "user"}, user=user) for user in ("ann", "bob")),
        *(unit("service", looped, loop=loop, loop_var="each") for loop in ("{{ old }}", "{{ new }}")),
    ]
    assert len(set(units)) == len(units)


def test_a_literal_loop_is_unrolled():
    assert acts("service", {"name": "{{ item }}", "state": "stopped"}, loop=["a", "b"]) == ["stop a", "stop b"]
    assert acts("service", {"name": "items", "state": "stopped"}, loop=["a", "b"]) == ["stop items"]


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ({"dest": "/etc/systemd/system/a.service"}, ["a"]),
        ({"dest": "{{ units }}/{{ app }}.service.d/limits.conf"}, ["{{app}}"]),
        ({"path": "/lib/systemd/system/a.timer"}, ["a.timer"]),
        ({"src": "files/a.service", "dest": "/etc/systemd/system"}, ["a"]),
        ({"src": "a.service", "dest": "/etc/a.conf"}, []),
    ],
)
def test_unit_files(args, expected):
    assert [each.name for each in effects_of("copy", args, []).unit_files] == expected


def test_a_template_unit_file_defines_its_instances():
    assert [name for name in ("a@1", "a", "ab@1") if Unit("a@").defines(Unit(name))] == ["a@1"]


@pytest.mark.parametrize(
    ("program", "own", "others"),
    [
        ("nginx", ["nginx", "{{nginx_service_name}}"], ["nginx-exporter", "apache2", "{{service_name}}"]),
        ("apache2ctl", ["apache2", "httpd", "apachectl"], ["apache-htcacheclean"]),
        ("sshd", ["ssh", "sshd", "openssh-server"], ["sssd"]),
        ("named-checkconf", ["named", "bind9"], ["unbound", "{{item.name}}"]),
        ("php-fpm8.2", ["php8.2-fpm", "php-fpm"], ["nginx"]),
        ("promtool", ["prometheus"], ["prometheus-node-exporter"]),
        ("dhcpd", ["isc-dhcp-server"], ["dhcpcd"]),
    ],
)
def test_which_service_a_config_test_is_about(program, own, others):
    assert [name for name in own + others if is_test_of(program, name)] == own


@pytest.mark.parametrize(
    ("module", "changed_when", "expected"),
    [
        ("command", [False], "changed_when"),
        ("command", ["result.rc == 0", "false"], "changed_when"),
        ("command", ["result.rc == 0"], None),
        ("ansible.builtin.stat", [], "module"),
        ("debug", ["stale"], None),
        ("acme.tools.stat", [], None),
    ],
)
def test_never_changes(module, changed_when, expected):
    assert effects_of(module, {}, changed_when).never_changes == expected


def test_conditions_are_compared_by_their_terms():
    assert terms_of("(a|bool) and b == 'x'") == terms_of('b=="x"') | terms_of("a")
    assert not terms_of("a") <= terms_of("a or b") | terms_of("not a")
    assert terms_of("a ==") == {"a =="}
