"""The closed list of commands that only test a config. A replay runs these again, so a wrong entry does harm."""

import re
from getopt import GetoptError, gnu_getopt
from posixpath import basename
from typing import NamedTuple

from .._model.templates import has_fixed_text


class _Test(NamedTuple):
    """Everything that a program may be given while it only tests. Any other flag or word makes the command opaque."""

    programs: str
    # It needs one of these flags. Where a value is given, as in `-k parse`, the flag may have no other.
    needs: tuple[str, ...]
    # All its flags, in getopt's notation.
    short: str = ""
    long: str = ""
    # A pattern for the words that are no flags, each followed by a space.
    words: str = ""


_FILES = r"([^-\s]\S* )*"
_APACHE = "httpd|apache2|apachectl|apache2ctl"
_TESTS = (
    _Test("nginx|openresty|tengine|angie", ("-t", "-T"), "tTqvVc:p:g:"),
    _Test("sshd", ("-t", "-T"), "tTqf:C:"),
    _Test(_APACHE, ("-t",), "tf:d:D:"),
    _Test(_APACHE, (), words="configtest "),
    _Test(r"php[\d.]*-fpm[\d.]*", ("-t", "--test"), "ty:c:", "test fpm-config="),
    _Test("lighttpd", ("-t",), "tf:m:"),
    # getopt reads dhcpd's `-cf FILE` as two flags.
    _Test("dhcpd", ("-t",), "tq46cf:"),
    _Test("kea-dhcp[46]", ("-t",), "t:"),
    _Test("keepalived", ("-t", "--config-test"), "tlf:", "config-test use-file="),
    _Test("monit|proftpd|fail2ban-client", ("-t", "--test", "--configtest"), "tc:", "test configtest"),
    _Test("haproxy", ("-c",), "cqVf:"),
    _Test("visudo", ("-c", "--check"), "cqsf:", "check quiet strict file=", _FILES),
    _Test("nft", ("-c", "--check"), "cf:", "check file="),
    _Test("ip6?tables-restore", ("-t", "--test"), "t", "test", _FILES),
    _Test("doveconf", ("-n",), "nc:"),
    _Test("exim4?", ("-b V",), "b:C:"),
    _Test("postfix", (), "c:", words="check "),
    _Test("smtpd|relayd", ("-n",), "nvf:"),
    _Test("rsyslogd", ("-N 1",), "N:f:"),
    _Test("syslog-ng", ("-s", "--syntax-only"), "sf:", "syntax-only cfgfile="),
    _Test("varnishd", ("-C",), "Cf:"),
    _Test("squid3?", ("-k parse",), "k:f:"),
    _Test("dnsmasq", ("--test",), "C:", "test conf-file= conf-dir="),
    _Test("logrotate", ("-d", "--debug"), "dv", "debug verbose", _FILES),
    _Test("freeradius|radiusd", ("-C",), "CXxd:"),
    _Test("mysqld|mariadbd", ("--validate-config",), "", "validate-config defaults-file= user="),
    _Test("logstash", ("-t", "--config.test_and_exit"), "tf:", "config.test_and_exit path.settings= path.config="),
    _Test("(file|metric|heart|audit|packet)beat", (), "ec:", words="test config "),
    _Test("promtool", (), words=f"check (config|rules|web-config) {_FILES}"),
    _Test("amtool", (), words=f"check-config {_FILES}"),
    _Test("caddy|consul|vector|otelcol(-contrib)?", (), "", "config= adapter=", f"validate {_FILES}"),
    _Test("nomad", (), words=f"config validate {_FILES}"),
    _Test("icinga2", ("-C", "--validate"), "Cc:", "validate config=", "daemon "),
    _Test("knotc", (), "c:", words="conf-check "),
    _Test("systemd-analyze", (), words=f"verify {_FILES}"),
    _Test("(named|unbound|nsd)-check(conf|zone)", (), "zjqt:", words=_FILES),
    _Test("testparm", (), "sv", "suppress-prompt verbose", _FILES),
    # With `-F`, it writes a config folder.
    _Test("slaptest", (), "uQvf:"),
)
_SUDO_VALUES = ("-u", "--user", "-g", "--group")
_EXEC_VALUES = ("-u", "--user", "-w", "--workdir", "-e", "--env", "--env-file", "--index")
_PLAIN_FLAGS = ("-n", "-E", "-H", "-i", "-t", "-it", "-T")
_CONTAINER = re.compile(r"(docker|podman|nerdctl)([ -]compose( (-f|--file|-p|--project-name) \S+)*| container)? exec ")


def config_test_in(words: list[str]) -> tuple[str, bool] | None:
    """The program, if these words test a config, and whether every word is accounted for.

    The test may come after the flags of `sudo`, or after `docker exec`.
    """
    words = _past_options(words, _SUDO_VALUES)
    if words and (prefix := _CONTAINER.match(" ".join([basename(words[0]), *words[1:]]))):
        inside = _past_options(words[len(prefix.group().split()) :], _EXEC_VALUES)
        words = [] if inside and inside[0].startswith("-") else inside[1:]
    program = basename(words[0]) if words else ""
    for test in (each for each in _TESTS if re.fullmatch(each.programs, program)):
        if _only_tests(test, words[1:]):
            return program, True
        # A word that is only a template may hold any flag, so the command counts as a test that is not fully known.
        if _only_tests(test, [word for word in words[1:] if has_fixed_text(word)]):
            return program, False
    return None


def _only_tests(test: _Test, arguments: list[str]) -> bool:
    try:
        options, words = gnu_getopt(arguments, test.short, test.long.split())
    except GetoptError:
        return False
    with_value = {need.split()[0] for need in test.needs if " " in need}
    given = {f"{flag} {value}" if flag in with_value else flag for flag, value in options}
    if any(" " in flag and flag not in test.needs for flag in given) or (test.needs and given.isdisjoint(test.needs)):
        return False
    return bool(re.fullmatch(test.words, "".join(f"{word} " for word in words)))


def _past_options(words: list[str], with_values: tuple[str, ...]) -> list[str]:
    while words and (words[0].partition("=")[0] in with_values or words[0] in _PLAIN_FLAGS):
        words = words[2 if words[0] in with_values else 1 :]
    return words
