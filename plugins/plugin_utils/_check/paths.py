"""What a path suggests about the service that reads the file. These are guesses, so they lead only to findings."""

import re
from posixpath import basename, dirname, splitext

from .._model.traits import Write

# Folders whose files have nothing to do with each other.
SHARED = re.compile(
    r"|/|~|\.|/(etc|opt|srv|root|home|mnt|boot|run|var|usr|usr/local)|(/var)?/tmp(/.*)?|/home/[^/]+|.*/(s?bin|lib|lib64)"
    r"|(/usr)?(/local)?/(etc|share|src|libexec)|/var/(log|run|cache|spool|www|backups)|.*/systemd(/system|/user)?"
    r"|/etc/(default|sysconfig|conf\.d|init|init\.d|rc\.d|cron\.\w+|logrotate\.d|sudoers\.d|profile\.d|pam\.d|security)"
    r"|/etc/(ssl|pki|pki/tls)(/certs|/private)?|/etc/apt(/apt\.conf\.d)?|\{\{[^/]*(home|HOME|tmp|temp|bin)[^/]*\}\}"
    r"|[a-z]:(/(windows(/.*)?|te?mp(/.*)?|programdata|program files[^/]*|users(/[^/]+)?))?"
)
# Subfolders that hold more of the config in the folder above them.
MORE_CONFIG = re.compile(r"/([^/]+[._]d|\w+-(enabled|available)|vhosts?|snippets|ssl|tls|certs|pki|keys)$")
CERTIFICATE = re.compile(r"\.(crt|cer|cert|pem|key|jks|p12|pfx|keytab)$|\{\{[^/]*(cert|key|crt)[^/]*\}\}$")
CONFIG = re.compile(r"\.(conf|config|cfg|cnf|cf|ini|ya?ml|toml|json|hcl|properties|xml|options|env)$")
COMPOSE_FILE = re.compile(r"(docker-|podman-)?compose([.-].+)?\.ya?ml")
# A new release changes such a path, and with it the file that names the path.
VERSIONED = re.compile(r"\d\.\d|version|release")
# The configs of programs that load a changed certificate by themselves.
WATCHES_CERTIFICATES = re.compile(r"prometheus|alertmanager|[_-]exporter|etcd|kube")

_NOT_READ = re.compile(
    r"(readme[^/]*|makefile|/\.git\w*|\.(md|bak|backup|orig|old|example|sample|dist|log|lock|pid|sh|ps1|bat|html?"
    r"|zip|msi|t?gz|deb|rpm)|passw(or)?d|bindpw|\.(allow|deny))$"
    r"|\{\{([^/}]*_)?te?mp(file|dir)?[_.}]",
    re.IGNORECASE,
)
_OF_A_CLIENT = re.compile(r"/(ssh_config|cli/[^/]+|([^/]*[._-])?(client|cli)([._-][^/]*)?\.(conf|cnf|ini|properties))$")
# Paths that by convention belong to the service which the group names.
_OWN_PATH = re.compile(
    r"(?:/usr/local)?/etc/(?:(?:default|sysconfig)/([^/]+)|([^/]+)\.(?:conf|cfg|ini|ya?ml|toml)"
    r"|([^/]+)/(?:[^/]+/)*(?:\3d?|main|config|daemon)(?:_config|\.(?:conf|cfg|cf|ini|ya?ml|toml|json))"
    r"|([^/]+)/(?:conf\.d|\w+-(?:enabled|available))/[^/]+)"
)


def may_be_read(write: Write) -> bool:
    """Whether it is new content that may be a config, or a link that switches one on."""
    is_script = write.is_executable and not write.unit and not re.search(r"\.\w+$", write.path)
    is_switch = write.kind == "link" and dirname(write.path).endswith("-enabled")
    return (write.kind == "file" or is_switch) and not is_script and not _NOT_READ.search(write.path)


def has_the_same_reader(path: str, neighbour: str) -> bool:
    """Whether the service that reads `neighbour` probably reads this file beside it too."""
    name, other = basename(path), basename(neighbour)
    # `snmp.conf` is for the client, and `snmpd.conf` for the daemon.
    if _OF_A_CLIENT.search(path) or re.sub(r"d(?=[._])", "", other, count=1) == name != other:
        return False
    if MORE_CONFIG.search(dirname(path)) or CONFIG.search(name) or CERTIFICATE.search(name):
        return True
    ending = "" if name.endswith("}}") else splitext(name)[1]
    return ending == splitext(other)[1] if ending else name.endswith(("}}", "config", "conf", "env"))


def services_of(path: str) -> list[str]:
    """The names that the service may have whose main config or virtual host this is."""
    match = None if _OF_A_CLIENT.search(path) else _OWN_PATH.fullmatch(path)
    return [match[match.lastindex or 0] + ending for ending in ("", "d", "-server")] if match else []


def is_config_of(path: str, service: str) -> bool:
    """Whether this is a config in a folder that has the service's name. An unknown variable counts by its own name."""
    stem = re.sub(r"^\{\{_*([a-z0-9]+).*|(-server)?(@.*)?$", r"\1", service)
    is_variable = re.fullmatch(r"\{\{[\w.]*(conf|cfg)[\w.]*\}\}", path) and not re.search(r"cli|log|dir", path)
    where = path if is_variable else dirname(path) if CONFIG.search(path) and not _OF_A_CLIENT.search(path) else ""
    return bool(
        stem and re.search(rf"(?<![a-z]){re.escape(stem)}(?![a-z-])", where) and re.search(r"/etc/|conf|cfg", where)
    )
