"""Follows the README and the guides as a reader would, and compares the output with what they show.

A block that begins with `# NAME` is a file. In a `console` block, a line that begins with `$` is a command, and the
lines below it are its whole output, where `...` stands for any lines that are left out. Other blocks are not run.
"""

import os
import re
import shlex
import subprocess
import time

import pytest
from harness import ROOT

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.M | re.S)
FILE_NAME = re.compile(r"# (\S+\.\w+)\n")
# What differs from one run or machine to the next.
VARYING = {
    r"\b[0-9a-f]{8}\b": "ID",
    r"(\w+day )?(\d{4}-\d\d-\d\d[ T])?\d\d:\d\d(:\d\d)?(\+00:00| UTC)?": "TIME",
    r"\b\d+(\.\d+)?s\b": "SECONDS",
    r"(?<![\w.])/[\w./-]*/": "FOLDER/",
    r"\*{3,}": "***",
    r"[ \t]+": " ",
}


def normalised(text):
    for pattern, name in VARYING.items():
        text = re.sub(pattern, name, text)
    return [line.strip() for line in text.splitlines() if line.strip()]


def shows(shown, output):
    pattern = "".join(r"(.*\n)*" if line == "..." else re.escape(line) + "\n" for line in normalised(shown))
    return bool(re.fullmatch(pattern, "".join(line + "\n" for line in normalised(output))))


def follow(project, page):
    """Yields each command of the page, the output that the page shows, and the real output."""
    command = project.scratch / "bin" / "belfry"
    command.parent.mkdir()
    python = shlex.quote(str(project.bin / "python"))
    command.write_text(f'#!/bin/sh\nPYTHONPATH={shlex.quote(str(ROOT / "src"))} exec {python} -m belfry_handlers "$@"')
    command.chmod(0o755)
    env = project.env | dict.fromkeys(("USER", "LOGNAME", "SUDO_USER"), "ana") | {"TZ": "UTC"}
    env["PATH"] = os.pathsep.join((str(command.parent), str(project.path / "bin"), env["PATH"]))
    code = 0
    for language, block in BLOCK.findall((ROOT / page).read_text("utf-8")):
        if name := FILE_NAME.match(block):
            project.write(name[1], block)
        elif language == "console":
            for step in re.split(r"^\$ ", block, flags=re.M)[1:]:
                typed, _, shown = step.partition("\n")
                # The first part lets `echo $?` see the exit code of the command before.
                done = subprocess.run(
                    ["sh", "-c", f"(exit {code}); {typed}"],
                    cwd=project.path,
                    env=env,
                    text=True,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    timeout=300,
                )
                code = done.returncode
                yield typed, shown, done.stdout


def make_estate(project):
    """The reader's own repository and hosts. On web2, nginx started ten minutes before its config was written."""
    project.copy(ROOT / "tests" / "samples" / "estate")
    for host in ("web1", "web2"):
        project.write(f"hosts/{host}/nginx.conf", "worker_processes auto;")
        project.write(f"hosts/{host}/shop.ini", "port = 80")
    time.sleep(0.1)
    for unit in ("web1/nginx", "web1/shop", "web2/nginx", "web2/shop"):
        project.write(f"hosts/{unit}.started", "")
    os.utime(project.path / "hosts/web2/nginx.started", (time.time() - 600,) * 2)


def assert_true_to_the_page(project, page):
    steps = 0
    for typed, shown, output in follow(project, page):
        assert shows(shown, output), f"{page} shows other output for `{typed}`, which printed:\n{output}"
        assert not re.search("Traceback|DEPRECATION", output), output
        steps += 1
    assert steps > 3


def test_the_tutorial(project):
    assert_true_to_the_page(project, "docs/tutorial.md")


def test_the_readme(project):
    make_estate(project)
    project.write("hosts/web2/migration-fails-once", "")
    assert_true_to_the_page(project, "README.md")


@pytest.mark.slow
def test_the_first_day(project):
    make_estate(project)
    assert_true_to_the_page(project, "docs/first-day.md")


def test_the_readme_lists_every_page_and_no_other():
    linked = set(re.findall(r"\(docs/([\w-]+\.md)[#)]", (ROOT / "README.md").read_text("utf-8")))
    assert linked == {page.name for page in (ROOT / "docs").glob("*.md")}
