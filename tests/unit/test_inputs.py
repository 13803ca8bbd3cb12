"""What a template reads, and what a command is."""

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.inputs import is_secret, reads_in
from ansible_collections.belfry.handlers.plugins.plugin_utils._steps.effects import effects_of


@pytest.mark.parametrize(
    ("template", "paths", "lookups"),
    [
        ("{{ a.b['c'] }} {{ d[e].f }}", {"a.b.c", "d.{e}.f", "e"}, ""),
        ("{{ r is changed or s is not failed }}", {"r.changed", "s.failed"}, ""),
        ("{{ (a | default(b)).c }} {{ d.get('e') }} {{ f.items() }}", {"a.c", "b.c", "d.e", "f"}, ""),
        ("{% for x in xs %}{{ x.y }}{% endfor %}{% set z = z + 1 %}", {"xs", "z"}, ""),
        ("{{ vars['a'] }} {{ lookup('vars', 'b') }} {{ query('dict', c) }}", {"a", "b", "c"}, ""),
        ("{{ lookup('ansible.builtin.env', a) }} {{ q('vars', b) }}", {"a", "b"}, "env vars"),
    ],
)
def test_reads(template, paths, lookups):
    found = reads_in(template)
    assert ({".".join(path) for path in found.paths}, found.lookups) == (paths, set(lookups.split()))


def test_secret_names():
    secrets = ["password", "db_pass", "login_password", "rootpassword", "api_key", "vault_token", "secrets"]
    assert [
        name for name in [*secrets, "bypass", "token_service", "keyboard", "passenger"] if is_secret(name)
    ] == secrets


NATURES = {
    "tests": [
        *("nginx -qt", "sudo -u www /usr/sbin/nginx -t -c x", "visudo -cf /etc/sudoers", "nft -cf x", "doveconf -n"),
        *("exim -bV", "docker exec -u root web nginx -t", "docker compose exec -T web haproxy -c -f x"),
        *("cd /etc && sshd -t 2>&1", "service nginx configtest", "promtool check config x"),
    ],
    "other": [
        *("rm -rf test", "make test", "./run --validate", "nginx -t && rm x", "doveconf -n > x", "nginx -t -c $(gen)"),
        *("docker exec nginx rm -t", "postfix stop check", "docker run web nginx -t", "service app test"),
    ],
    "refreshes": ["nginx -t && nginx -s reload", "supervisorctl restart app", "systemctl daemon-reload"],
    "reboots": ["sleep 2 && shutdown -r now", "sh -c 'sleep 1; /sbin/reboot'", "systemctl reboot", "init 6"],
}


@pytest.mark.parametrize(("nature", "line"), [(nature, line) for nature in NATURES for line in NATURES[nature]])
def test_the_nature_of_a_command(nature, line):
    assert effects_of("shell", {"cmd": line}, []).nature == nature
