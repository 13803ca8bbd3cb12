"""ansible-core's own handler tests, with our strategies in place of `linear` and `free`.

They come from the source distribution of the core under test, which is downloaded each time.
"""

import json
import re
import subprocess
import tarfile
import urllib.parse
import urllib.request

import pytest
from harness import LINEAR

STRATEGY = re.compile(r"(strategy[:=] ?|STRATEGY=)(linear|free)\b")


def download(project, target):
    code = "from ansible.release import __version__ as v; print(v)"
    version = subprocess.check_output([project.bin / "python", "-c", code], text=True).strip()
    index = "https://pypi.org/simple/ansible-core/"
    request = urllib.request.Request(index, headers={"Accept": "application/vnd.pypi.simple.v1+json"})
    with urllib.request.urlopen(request, timeout=60) as response:
        listing = response.read().decode()
    is_json = listing.lstrip().startswith("{")
    urls = [file["url"] for file in json.loads(listing)["files"]] if is_json else re.findall(r'href="([^"#]+)', listing)
    url = urllib.parse.urljoin(index, next(url for url in urls if url.endswith(f"core-{version}.tar.gz")))
    with urllib.request.urlopen(url, timeout=300) as response, tarfile.open(fileobj=response, mode="r|gz") as archive:
        for member in archive:
            if member.isfile() and (inside := member.name.partition(f"/test/integration/targets/{target}/")[2]):
                path = project.path / inside
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(archive.extractfile(member).read())


def run_script(project, **settings):
    inventory = project.write("../../inventory", "[testgroup]\ntesthost ansible_connection=local\n")
    environment = project.env | {"OUTPUT_DIR": str(project.scratch), "INVENTORY_PATH": str(inventory), **settings}
    environment |= {"ANSIBLE_DEPRECATION_WARNINGS": "false", "ANSIBLE_INVENTORY": str(inventory)}
    return subprocess.run(
        ["bash", "runme.sh"],
        cwd=project.path,
        env=environment,
        text=True,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )


@pytest.mark.parametrize("target", ["handlers", "handler_race"])
def test_target_passes_wherever_stock_does(project, target):
    # The scripts look for an inventory two folders up.
    project.path = project.path / "targets" / target
    download(project, target)
    originals = {path: path.read_text() for path in project.path.rglob("*") if path.suffix in (".sh", ".yml")}
    for path, text in originals.items():
        text = text.replace("in linear free", f"in {LINEAR} belfry.handlers.free")
        path.write_text(
            STRATEGY.sub(r"\1belfry.handlers.\2", text).replace(
                "unset ANSIBLE_STRATEGY", f"export ANSIBLE_STRATEGY={LINEAR}"
            )
        )
    ours = run_script(project, ANSIBLE_STRATEGY=LINEAR, ANSIBLE_BELFRY_FAIL_ON="never")
    assert "stopped following" not in ours.stdout
    if ours.returncode:
        print(ours.stdout[-4000:])
        for path, text in originals.items():
            path.write_text(text)
        if (stock := run_script(project)).returncode:
            pytest.skip(f"stock Ansible fails this target here too:\n{stock.stdout[-1500:]}")
    assert ours.returncode == 0, ours.stdout[-4000:]
