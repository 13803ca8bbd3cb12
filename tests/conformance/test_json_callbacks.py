"""ansible.posix's JSON callbacks, from the `ansible` package, which is downloaded each time."""

import json
import os
import subprocess

import pytest
from harness import LEDGER, LINEAR, TRACE, change, handler, play


def without_ids_and_times(text):
    def keep(fields):
        return {name: value for name, value in fields.items() if name not in ("id", "duration", "_timestamp")}

    documents = [text] if text.startswith("{\n") else text.splitlines()
    return [json.loads(document, object_hook=keep) for document in documents]


@pytest.mark.parametrize("callback", ["json", "jsonl"])
def test_stdout_is_the_same_as_stock(project, callback):
    folder = project.scratch / "package"
    install = ["uv", "pip", "install", "--quiet", "--no-deps", "--target", folder, "--python", project.bin / "python"]
    subprocess.run([*install, "ansible"], check=True)
    project.env["ANSIBLE_COLLECTIONS_PATH"] += f"{os.pathsep}{folder}"
    project.env["ANSIBLE_STDOUT_CALLBACK"] = f"ansible.posix.{callback}"
    project.site(play([change("write", "restart")], [handler("restart")]))

    stock = project.run("--forks=1", callbacks=())
    ours = project.run("--forks=1", callbacks=(TRACE, LEDGER), strategy=LINEAR)
    assert without_ids_and_times(ours.stdout) == without_ids_and_times(stock.stdout)
    assert "RAN restart" in ours.stdout and "HANDLER RECAP" in ours.stderr
