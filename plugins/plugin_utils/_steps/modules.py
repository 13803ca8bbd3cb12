"""The one table of modules. A module that is not in it is opaque."""

from typing import Literal, NamedTuple

from .._model.effects import Kind

# The collections whose modules the table describes. A module of the same name from anywhere else is opaque.
_COLLECTIONS = (
    *("ansible.builtin", "ansible.legacy", "ansible.posix", "ansible.windows"),
    *("community.general", "chocolatey.chocolatey"),
)


class Module(NamedTuple):
    # For a service module, a command or `uri`, the arguments decide instead.
    kind: Kind = "opaque"
    family: Literal["", "service", "command", "script", "file", "package", "message", "reboot"] = ""
    never_changes: bool = False
    # It runs on the controller, so its success does not show that the host can be reached.
    is_local: bool = False
    # It may give any variable a new value.
    gives_facts: bool = False


_ROWS = {
    "service systemd systemd_service sysvinit win_service": Module(family="service"),
    "command shell raw win_command win_shell": Module(family="command"),
    "script": Module(family="script"),
    "reboot win_reboot": Module(family="reboot"),
    "slack mail mattermost telegram irc rocketchat discord syslogger": Module(family="message"),
    "template copy file lineinfile blockinfile replace ini_file get_url assemble": Module("state", "file"),
    "package apt yum dnf dnf5 apk zypper pacman": Module("state", "package"),
    "pip npm gem homebrew pkgng openbsd_pkg portage win_chocolatey": Module("state", "package"),
    "win_template win_copy win_file win_lineinfile unarchive git acl xml htpasswd cron known_hosts": Module("state"),
    "apt_repository deb822_repository yum_repository zypper_repository apt_key rpm_key": Module("state"),
    "debconf dpkg_selections alternatives": Module("state"),
    "user group authorized_key win_user win_group": Module("state"),
    "stat slurp find": Module("look-up", never_changes=True),
    "win_stat win_find": Module("look-up"),
    "setup gather_facts getent": Module("look-up", never_changes=True, gives_facts=True),
    "package_facts service_facts mount_facts": Module("look-up", never_changes=True, gives_facts=True),
    "set_fact set_stats": Module("variable", never_changes=True, is_local=True),
    "include_vars": Module("variable", never_changes=True, is_local=True, gives_facts=True),
    "add_host group_by": Module("variable", is_local=True, gives_facts=True),
    "debug": Module("print", never_changes=True, is_local=True),
    "assert fail validate_argument_spec": Module("guard", never_changes=True, is_local=True),
    "include_tasks include_role import_tasks import_role": Module("flow", is_local=True),
    "meta": Module("flow", never_changes=True),
    "wait_for wait_for_connection ping": Module("wait", never_changes=True),
    "pause": Module("wait", never_changes=True, is_local=True),
    "win_wait_for win_ping uri": Module("wait"),
}
_MODULES = {name: row for names, row in _ROWS.items() for name in names.split()}
_OPAQUE = Module()


def is_described(collection: str) -> bool:
    return collection in _COLLECTIONS


def short_module_name(action: str) -> str:
    collection, _, name = action.rpartition(".")
    return name if is_described(collection) else action


def module_of(action: str) -> Module:
    """The row for this name. Only `Effects.kinds` also takes into account what the name resolves to."""
    return _MODULES.get(short_module_name(action), _OPAQUE)


def gives_facts(action: str) -> bool:
    """Whether it may give any variable a new value."""
    return module_of(action).gives_facts or action.endswith("_facts")


def installs_packages(action: str) -> bool:
    return module_of(action).family == "package"


def is_inert(action: str) -> bool:
    """Whether the module changes nothing, whatever its arguments."""
    return module_of(action).never_changes
