"""The command's verbs, flags and help. A flag's `dest` is the name of its function's parameter."""

import argparse
import textwrap
from typing import Any, NoReturn

from ansible import constants
from ansible.cli.arguments import option_helpers

_EXIT_CODES = """\
exit codes:
  0  all is well
  1  the command could not do its job
  2  findings, debts under --exit-code, or a delivery that failed or left a debt

`belfry VERB --help` says more. Settings come from ansible.cfg, as for a run."""


class _Parser(option_helpers.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        # Exit 2, which argparse would give, means findings or debts.
        self.exit(1, f"{self.prog}: {message}\nSee `{self.prog} --help`.\n")


def _examples(*lines: str) -> str:
    return "examples:\n" + "".join(f"  belfry {line}\n" for line in lines)


def _verb(verbs: Any, name: str, summary: str, more: str, *examples: str, **settings: str) -> Any:
    return verbs.add_parser(
        name,
        help=summary,
        description=textwrap.fill(f"{summary[0].upper()}{summary[1:]}. {more}", 79),
        epilog=_examples(*(f"{name} {example}".strip() for example in examples)),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
        **settings,
    )


def _add_output(parser: Any, formats: tuple[str, ...], default: str | None) -> None:
    note = default or "text, or json with --output"
    parser.add_argument("--format", choices=formats, default=default, help=f"default: {note}")
    parser.add_argument("--output", metavar="FILE", help="write to this file")


def _add_ansible_flags(parser: Any) -> Any:
    group = parser.add_argument_group("as for ansible-playbook")
    group.add_argument("-i", "--inventory", action="append", help="an inventory, or a list of hosts with a comma")
    group.add_argument("-l", "--limit", dest="subset", metavar="PATTERN", help="only these hosts")
    option_helpers.add_runtask_options(group)
    option_helpers.add_vault_options(group)
    _add_verbosity(group)
    return group


def _add_verbosity(parser: Any) -> None:
    default = getattr(constants, "DEFAULT_VERBOSITY", 0)
    parser.add_argument("-v", "--verbose", dest="verbosity", action="count", default=default, help="say more")


def _add_check(verbs: Any) -> None:
    parser = _verb(
        verbs,
        "check",
        "find mistakes in the handlers of playbooks and roles",
        "It contacts no host, and runs no task or lookup. Without -i it loads no inventory.",
        "",
        "site.yml roles/nginx --fail-on-unchecked",
        "--format sarif --output handlers.sarif",
        "--write-baseline belfry-baseline.json",
    )
    what = "a playbook, a role, a folder or namespace.collection.playbook; default: the working directory"
    parser.add_argument("paths", nargs="*", metavar="PATH", help=what)
    _add_output(parser, ("text", "json", "sarif", "mermaid"), "text")
    parser.add_argument("--fail-on", choices=("error", "warning", "never"), help="the least severity that exits 2")
    parser.add_argument("--fail-on-unchecked", action="store_true", help="exit 2 if anything could not be checked")
    parser.add_argument("--baseline", metavar="FILE", help="pass over the findings that this file accepts")
    parser.add_argument("--write-baseline", metavar="FILE", help="accept every present finding into this file")
    option_helpers.add_subset_options(_add_ansible_flags(parser))


def _add_owed(verbs: Any) -> None:
    parser = _verb(
        verbs,
        "owed",
        "list the handlers that are owed or held",
        "Give the inventory of the runs, since each inventory has debts of its own.",
        "-i prod",
        "-i prod -l db1 --exit-code",
        "--all-scopes --format prometheus --output belfry.prom",
    )
    parser.add_argument("--all-scopes", action="store_true", help="the debts of every inventory")
    _add_output(parser, ("text", "json", "prometheus"), None)
    parser.add_argument("--exit-code", action="store_true", help="exit 2 if anything is listed")
    _add_ansible_flags(parser)


def _add_forget(verbs: Any) -> None:
    parser = _verb(
        verbs,
        "forget",
        "drop debts without running their handlers",
        "Say which: by their ids, or with --all or --expired.",
        "3f9a61c2 -i prod",
        "--all -i prod -l db1 --check",
        "--expired --all-scopes",
    )
    parser.add_argument("ids", nargs="*", metavar="ID", help="as `belfry owed` shows it")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--all", action="store_true", help="every debt, held ones too")
    which.add_argument("--expired", action="store_true", help="those older than `max_age`")
    parser.add_argument("--all-scopes", action="store_true", help="among the debts of every inventory")
    _add_ansible_flags(parser).add_argument("-C", "--check", action="store_true", help="only say what would go")


def _add_deliver(verbs: Any) -> None:
    parser = _verb(
        verbs,
        "deliver",
        "run what is owed or held, without the playbook's tasks",
        "It takes any flag of ansible-playbook. Give the inventory and the variables of the run that left the debt.",
        "site.yml -i prod --check",
        "site.yml -i prod -l db1",
        "site.yml -i prod --only 'restart postgres'",
        usage="%(prog)s PLAYBOOK [--only ID-OR-TARGET] [--force ID] [--yes] [any flag of ansible-playbook]",
    )
    many = {"action": "append", "default": []}
    parser.add_argument("--only", metavar="ID-OR-TARGET", help="only this debt, handler or topic", **many)
    parser.add_argument("--force", metavar="ID", help="deliver this debt although the ledger would keep it", **many)
    parser.add_argument("--yes", action="store_true", help="drop the undecided tasks, for this run only")
    # Taken here so that Ansible never sees them. It accepts the singular as an abbreviation.
    parser.add_argument("-t", "--tags", "--tag", help="the run's tags, which start no task here", **many)
    parser.add_argument("--skip-tags", "--skip-tag", metavar="TAGS", help="the tags that the run skipped", **many)


def _add_history(verbs: Any) -> None:
    parser = _verb(
        verbs,
        "history",
        "say when handlers ran, by whom and for which change",
        "It reads the ledger, newest first.",
        "-i prod -l web2 --handler 'restart nginx'",
        "-i prod --since 7d --format json",
    )
    parser.add_argument(
        "--handler", action="append", default=[], metavar="TARGET", help="a name, `role : name` or a topic"
    )
    parser.add_argument("--since", metavar="AGE", help="such as 12h or 7d")
    _add_output(parser, ("text", "json"), None)
    _add_ansible_flags(parser)


def _add_report(verbs: Any) -> None:
    parser = _verb(
        verbs,
        "report",
        "turn a trace into a page, a graph or JUnit XML",
        "Without --output, the page goes to belfry-report.html.",
        "",
        "trace.jsonl --format junit --output handlers.xml",
    )
    parser.add_argument("trace", nargs="?", metavar="TRACE", help="default: `trace_file`, or else the latest trace")
    parser.add_argument("--run", default="all", help="all (the default), first, last, an id or a number")
    _add_output(parser, ("html", "mermaid", "junit"), "html")
    _add_verbosity(parser)


def build_parser(version: str) -> argparse.ArgumentParser:
    examples = _examples("check", "owed -i prod", "deliver site.yml -i prod -l db1", "history -i prod -l web2")
    parser: argparse.ArgumentParser = _Parser(
        prog="belfry",
        description="No handler is ever lost, run in the wrong order or left unexplained.",
        epilog=f"{examples}\n{_EXIT_CODES}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=version, help="show the version and exit")
    verbs = parser.add_subparsers(dest="verb", metavar="VERB", title="verbs", required=True)
    for add in (_add_check, _add_owed, _add_forget, _add_deliver, _add_history, _add_report):
        add(verbs)
    return parser
