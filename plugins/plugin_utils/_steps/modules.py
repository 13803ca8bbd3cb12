"""The one table of modules. A module that is not in it is opaque."""

from typing import Any, Literal, NamedTuple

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
    changes_inventory: bool = False
    # Any key is a valid argument, even `notify`.
    takes_any_argument: bool = False
    # It is not of the `file` family, but changes only the file or folder in its `dest` or `path`.
    names_its_path: bool = False
    # It may install the packages in its `name` with dpkg or rpm.
    names_system_packages: bool = False
    # It looks for its file in the role that it is written in.
    reads_role_files: bool = False
    # It only asks the service manager, so a task's `environment` does not change what it does.
    ignores_environment: bool = False
    # Even where it only asks, as a GET request does, the other side may take a host out of service.
    may_drain: bool = False
    acts_in_check_mode: bool = False
    skipped_in_check_mode: bool = False
    # In check mode it tells whether it would run, but gives `changed_when` no output to judge.
    silent_in_check_mode: bool = False
    # The rest serves only the guesses of `check`.
    needs_root: bool = False
    # It writes the file that its arguments name, although it is not of the `file` family.
    writes_file: bool = False
    # It writes a file of its own choosing into this folder.
    folder: str = ""

    @property
    def is_known(self) -> bool:
        return self.kind != "opaque" or bool(self.family)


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
# The columns that cut across the rows above.
_COLUMNS: dict[str, dict[str, Any]] = {
    "add_host group_by": {"changes_inventory": True},
    "unarchive git xml htpasswd": {"names_its_path": True},
    "package apt yum dnf dnf5 zypper": {"names_system_packages": True},
    "set_fact add_host": {"takes_any_argument": True},
    "template copy script unarchive assemble include_vars patch": {"reads_role_files": True},
    "service systemd systemd_service sysvinit": {"ignores_environment": True},
    "uri": {"may_drain": True},
    "add_host group_by pause": {"acts_in_check_mode": True},
    "command shell raw script uri": {"skipped_in_check_mode": True},
    "command shell script win_command win_shell": {"silent_in_check_mode": True},
    "reboot package apt yum dnf dnf5 apk zypper pacman": {"needs_root": True},
    "merge_configs merge_yaml win_template win_copy win_lineinfile win_get_url": {"writes_file": True},
    "yum_repository": {"folder": "/etc/yum.repos.d"},
    "apt_repository deb822_repository": {"folder": "/etc/apt/sources.list.d"},
}
_OPAQUE = Module()
_MODULES = {name: row for names, row in _ROWS.items() for name in names.split()}
for _names, _columns in _COLUMNS.items():
    _MODULES |= {name: _MODULES.get(name, _OPAQUE)._replace(**_columns) for name in _names.split()}


def is_described(collection: str) -> bool:
    return collection in _COLLECTIONS


def short_module_name(action: str) -> str:
    collection, _, name = action.rpartition(".")
    return name if is_described(collection) else action


def module_of(action: str) -> Module:
    """The row for this name. A project's own module of that name gets it too; only `Effects.kinds` tells them apart."""
    return _MODULES.get(short_module_name(action), _OPAQUE)


def gives_facts(action: str) -> bool:
    """Whether it may give any variable a new value."""
    return module_of(action).gives_facts or action.endswith("_facts")


def is_inert(action: str) -> bool:
    """Whether the module changes nothing, whatever its arguments."""
    return module_of(action).never_changes
