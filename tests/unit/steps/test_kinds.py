"""A step is known only if its module and every one of its arguments are accounted for."""

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.effects import Unit
from ansible_collections.belfry.handlers.plugins.plugin_utils._steps import acts_of, unit_on_host
from ansible_collections.belfry.handlers.plugins.plugin_utils._steps.effects import effects_of

KNOWN_LINES = {
    "test": [
        *("nginx -qt", "{{ playbook_dir }}/bin/nginx -tc {{ conf }}", "sudo -u www /usr/sbin/nginx -t -c x"),
        *("visudo -cf /etc/sudoers", "nft -cf x", "doveconf -n", "exim -bV", "rsyslogd -N1", "squid -k parse"),
        *("docker exec -u root web nginx -t", "docker compose exec -T web haproxy -c -f x", "slaptest -u -f x"),
        *("cd /etc && sshd -t 2>&1", "service nginx configtest", "promtool check config x", "apachectl configtest"),
        *("dhcpd -t -cf /etc/dhcpd.conf", "caddy validate --config x", "named-checkconf >/dev/null"),
    ],
    "restart": ["sudo -n systemctl --no-block restart a {{ b | default('c') }}", "/etc/init.d/a restart\n"],
    "reload": ["service nginx reload", "nginx -c x -s reload", "apachectl -k graceful"],
    "reload test": ["nginx -t && nginx -s reload", "set -eu -o pipefail\n# first\nnginx -t\nsystemctl reload nginx"],
    "daemon-reload start": ["systemctl daemon-reload; systemctl enable --now a"],
    "stop": ["systemctl stop a"],
    "state": ["systemctl enable a"],
}
OPAQUE_LINES = [
    *("", "cd /etc", "{{ line }}", "{{ program }} -t", "nginx -t {{ more }}", "systemctl {{ verb }} a"),
    *("rm -rf test", "make test", "nginx -t && rm x", "doveconf -n > x", "nginx -t -c $(gen)", "nginx -t -c `gen`"),
    *("nginx -t | tee x", "nginx -t || true", "nginx -t &", "nginx -t -s stop", "nginx -t -c 'x", "(nginx -t)"),
    *("slaptest -f x -F y", "named-checkzone -o x zone file", "squid -k parse -k shutdown", "exim -bV -bd"),
    *("haproxy -c -f x -sf 1", "monit -t reload", "postfix stop check", "sudo --chroot /x nginx -t"),
    *("docker exec nginx rm -t", "docker run web nginx -t", "docker exec -d web nginx -t", "timeout 5 nginx -t"),
    *("systemctl restart $UNIT", "systemctl restart 'a@*'", "systemctl -H other restart a", "systemctl restart"),
    *("systemctl --job-mode=isolate start a", "service a restart --wipe", "nginx -s stop -s reload"),
    *("if true; then systemctl restart a; fi", "{% if x %}systemctl restart a{% endif %}", "systemctl soft-reboot"),
]


def kinds(action, args, **more):
    return " ".join(sorted(effects_of(action, args, [], **more).kinds))


@pytest.mark.parametrize(("expected", "line"), [(key, line) for key, lines in KNOWN_LINES.items() for line in lines])
def test_a_known_line_is_opaque_behind_a_wrapper(expected, line):
    assert kinds("shell", {"cmd": line}) == expected
    assert "opaque" in kinds("shell", {"cmd": f"./tool {line}"})


@pytest.mark.parametrize("line", OPAQUE_LINES)
def test_a_line_that_is_not_parsed_whole(line):
    assert "opaque" in kinds("shell", {"cmd": line})


@pytest.mark.parametrize(
    ("action", "args", "expected"),
    [
        ("service", {"name": "{{ app }}", "state": "restarted", "enabled": True}, "restart"),
        ("systemd", {"name": "a", "state": "reloaded", "daemon_reload": True}, "daemon-reload reload"),
        ("systemd", {"daemon_reload": True}, "daemon-reload"),
        ("systemd", {"name": "a", "masked": True}, "state"),
        ("systemd", {"name": "a"}, "look-up"),
        ("systemd", {"name": "a", "state": "{{ x }}", "daemon_reload": True}, "daemon-reload opaque"),
        ("service", {"name": "a", "enabled": True, "_variable_params": "{{ x }}"}, "opaque state"),
        ("service", {"name": "a", "state": "started", "use": "{{ manager }}"}, "start"),
        ("win_service", {"name": "a", "state": "paused"}, "opaque"),
        ("command", {"argv": ["nginx", "-t"]}, "test"),
        ("command", {"argv": "{{ words }}"}, "opaque"),
        ("command", {"cmd": "nginx -t && nginx -s reload"}, "opaque reload test"),
        ("command", {"cmd": "systemctl restart a", "creates": "/x"}, "opaque"),
        ("shell", {"cmd": "nginx -t", "executable": "/usr/bin/expect"}, "opaque test"),
        ("script", {"cmd": "nginx -t"}, "opaque"),
        ("uri", {"url": "x"}, "wait"),
        ("uri", {"url": "x", "method": "head"}, "wait"),
        *(("uri", {"url": "x", key: "{{ x }}"}, "opaque") for key in ("method", "dest", "_variable_params")),
        ("wait_for", {"port": 80}, "wait"),
        ("ansible.builtin.stat", {}, "look-up"),
        ("add_host", {}, "variable"),
        ("debug", {}, "print"),
        ("fail", {}, "guard"),
        ("include_role", {}, "flow"),
        ("apt", {"name": "a"}, "state"),
        *((action, {}, "opaque") for action in ("community.general.slack", "acme.tools.stat", "own_facts", "{{ x }}")),
    ],
)
def test_modules(action, args, expected):
    assert kinds(action, args) == expected


def test_a_namesake_is_opaque_and_may_change():
    effects = effects_of("find", {}, [], is_namesake=True)
    assert (effects.kinds, effects.never_changes) == ({"opaque"}, None)


def test_destfile_is_an_alias_of_path():
    assert effects_of("lineinfile", {"destfile": "/etc/systemd/system/a.service"}, []).unit_files == (Unit("a"),)


def test_a_stop_is_seen_in_rendered_arguments_and_in_an_opaque_line():
    for action, args in [("service", {"name": "a", "state": "stopped"}), ("shell", {"cmd": "sync; service a stop"})]:
        assert [(act.verb, act.unit) for act in acts_of(action, args)] == [("stop", Unit("a"))]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("{{app}}", "shop"),
        ("{{units.web}}@{{port}}", "shop@{{port}}"),
        ("{{file|default('x')}}", "shop"),
        *((name, name) for name in ("{{looked_up}}", "{{empty|default('x',true)}}", "{{hostvars.db.app}}", "{{loop}}")),
    ],
)
def test_a_unit_is_filled_only_with_what_is_certain(name, expected):
    variables = {
        "app": "shop",
        "file": "{{ app }}.service",
        "units": {"web": "{{ app }}"},
        "looked_up": "{{ lookup('env', 'UNIT') | default('shop', true) }}",
        "empty": "",
        "hostvars": {"db": {"app": "x"}},
        "loop": "{{ loop }}",
    }
    filled = unit_on_host(Unit(name, "context"), variables)
    assert filled == Unit(expected, "context") or (expected == name and filled.may_be(Unit("any")))
