"""The closed list of commands that only test a config. The ledger runs these again, so a wrong entry does harm."""

import re
from posixpath import basename

# For each program: what its arguments must hold, and what they must not.
_FLAG = r"-[qtTvV]*[tT][qtTvV]*"
_TESTS = {
    r"nginx|openresty|tengine|angie": (_FLAG, r"-s"),
    r"sshd": (_FLAG, None),
    r"httpd|apache2|apachectl|apache2ctl": (r"-t|configtest", r"-k|start|stop|restart|graceful.*"),
    r"php[\d.]*-fpm[\d.]*|lighttpd": (r"-tt?|--test", None),
    r"dhcpd|kea-dhcp[46]|keepalived|monit|proftpd|fail2ban-client": (r"-t|--test|--configtest|--config-test", "re.*"),
    r"haproxy": (r"-[qV]*c[qVf]*", r"-s[ft]"),
    r"visudo": (r"-[qs]*c[qsf]*|--check", None),
    r"nft": (r"-cf?|--check", None),
    r"ip6?tables-restore": (r"-t|--test", None),
    r"doveconf": (r"-n", None),
    r"exim4?": (r"-bV", None),
    r"postfix": (r"^check", None),
    r"smtpd|relayd": (r"-n", None),
    r"rsyslogd": (r"-N\d*", None),
    r"syslog-ng": (r"-s|--syntax-only", None),
    r"varnishd": (r"-C", None),
    r"squid3?": (r"-k ?parse", None),
    r"dnsmasq": (r"--test", None),
    r"logrotate": (r"-d|--debug", None),
    r"freeradius|radiusd": (r"-X?CX?", None),
    r"mysqld|mariadbd": (r"--validate-config", None),
    r"logstash": (r"-t|--config\.test_and_exit", None),
    r"(file|metric|heart|audit|packet)beat": (r"^test config", None),
    r"promtool": (r"^check (config|rules|web-config)", None),
    r"amtool": (r"^check-config", None),
    r"caddy|consul|vector|otelcol(-contrib)?": (r"^validate", None),
    r"nomad": (r"^config validate", None),
    r"icinga2": (r"^daemon (-C|--validate)", None),
    r"knotc": (r"^conf-check", None),
    r"systemd-analyze": (r"^verify", None),
    r"(named|unbound|nsd)-check(conf|zone)|testparm|slaptest": (r".*", None),
}
_SUDO_VALUES = ("-u", "--user", "-g", "--group")
_EXEC_VALUES = ("-u", "--user", "-w", "--workdir", "-e", "--env", "--env-file", "--index")
_CONTAINER = re.compile(r"(docker|podman|nerdctl)([ -]compose( (-f|--file|-p|--project-name) \S+)*| container)? exec ")


def config_test_in(words: list[str]) -> str | None:
    """The program, if these words run a config test, by themselves or behind `sudo -u` or `docker exec`."""
    words = _past_options(words, _SUDO_VALUES)
    if words and (prefix := _CONTAINER.match(" ".join([basename(words[0]), *words[1:]]))):
        words = _past_options(words[len(prefix.group().split()) :], _EXEC_VALUES)[1:]
    if not words:
        return None
    program, arguments = basename(words[0]), " ".join(words[1:])
    for programs, (needed, barred) in _TESTS.items():
        if re.fullmatch(programs, program) and _holds(needed, arguments):
            return None if barred and _holds(barred, arguments) else program
    return None


def _holds(pattern: str, arguments: str) -> bool:
    return bool(re.search(rf"(?<!\S)(?:{pattern})(?!\S)", arguments))


def _past_options(words: list[str], with_values: tuple[str, ...]) -> list[str]:
    while words and words[0].startswith("-"):
        words = words[2 if words[0] in with_values else 1 :]
    return words
