"""A reboot is guessed generously, from the module, its arguments and the variables behind them."""

from dataclasses import replace

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._steps import looks_like_reboot
from ansible_collections.belfry.handlers.plugins.plugin_utils._steps.effects import arguments_of
from unit.builders import handler

VARIABLES = {
    "playbook_dir": "/srv/reboot",
    "finish": "{{ verbs.last | lower }}",
    "verbs": {"last": "{{ how }}"},
    "how": "shutdown -r now",
    "verb": "reload",
    "module": "reboot",
    "commands": {"up": "app up", "boot": "reboot"},
    "circle": "a {{ circle | lower }}",
}


def guess(action, args, name="apply", **local):
    built = handler(name, action=action, args=args)
    built.effects = replace(built.effects, arguments=arguments_of(args, local))
    return looks_like_reboot(built, VARIABLES)


@pytest.mark.parametrize(
    "line",
    [
        *("sleep 2 && shutdown -r now", "sh -c 'sleep 1; /sbin/reboot'", "init 6", "echo b > /proc/sysrq-trigger"),
        *("systemctl soft-reboot", "systemctl kexec", "systemctl start reboot.target", "/opt/safe-reboot.sh"),
        *("reload in 5", "{{ verb }}", "nohup {{ finish }}", "{{ commands.boot }}", "{{ x | default('reboot') }}"),
    ],
)
def test_commands_that_reboot(line):
    assert guess("shell", {"cmd": line})


@pytest.mark.parametrize(
    "line",
    [
        *("systemctl reload nginx", "supervisorctl reload", "ufw reload", "ufw {{ verb }}", "{{ commands.up }}"),
        *("touch /var/run/reboot-required", "ls {{ playbook_dir }}", "/srv/reboot/bin/restart", "{{ circle }}"),
    ],
)
def test_commands_that_do_not(line):
    assert not guess("shell", {"cmd": line})


@pytest.mark.parametrize(
    ("action", "args", "expected"),
    [
        ("ansible.builtin.reboot", {}, True),
        ("cisco.nxos.nxos_reboot", {}, True),
        ("{{ module }}", {}, True),
        ("cisco.ios.ios_command", {"commands": [{"command": "reload", "answer": "y"}]}, True),
        ("junipernetworks.junos.junos_command", {"commands": ["request system reboot"]}, True),
        ("ansible.windows.win_powershell", {"script": "Restart-Computer -Force"}, True),
        ("ansible.windows.win_updates", {"reboot": True}, True),
        ("systemd", {"name": "reboot.target", "state": "started"}, True),
        ("amazon.aws.ec2_instance", {"state": "restarted"}, True),
        ("azure.azcollection.azure_rm_virtualmachine", {"restarted": True}, True),
        ("amazon.aws.ec2_instance", {"state": "running"}, False),
        ("community.docker.docker_container", {"restart": True}, False),
        ("ansible.windows.win_updates", {"reboot": False}, False),
        ("ansible.windows.win_powershell", {"script": "Restart-Service a"}, False),
        ("cisco.ios.ios_command", {"commands": ["write memory"]}, False),
        ("cisco.ios.ios_config", {"lines": ["no shutdown"]}, False),
        ("command", {"argv": ["ufw", "reload"]}, False),
        ("file", {"path": "/var/run/reboot", "state": "absent"}, False),
        ("community.general.slack", {"msg": "please reboot"}, False),
    ],
)
def test_modules(action, args, expected):
    assert guess(action, args) == expected


def test_a_loop_is_followed():
    assert guess("raw", {"_raw_params": "{{ item }}"}, item=[["write memory", "{{ verb }}"]])
    assert not guess("raw", {"_raw_params": "{{ item }}"}, item=[["write memory"]])


def test_a_name_counts_only_for_an_opaque_step():
    assert guess("script", {"cmd": "finish.sh"}, "Reboot the host")
    assert not guess("debug", {"msg": "soon"}, "Reboot the host")
    assert not guess("script", {"cmd": "finish.sh"}, "Reboot required")
