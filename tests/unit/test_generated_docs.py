import json
import subprocess
import sys

from harness import ROOT


def test_sarif_has_the_rules_pages_as_they_are_now():
    pages = {page.stem: page.read_text("utf-8") for page in (ROOT / "docs" / "rules").glob("[a-z]*.md")}
    assert json.loads((ROOT / "meta" / "rule-pages.json").read_bytes()) == pages, "run `make docs`"


def test_the_reference_has_every_plugin():
    plugins = (path for kind in ("callback", "modules", "strategy") for path in (ROOT / "plugins" / kind).glob("*.py"))
    pages = {f"{path.stem}_{path.parent.name.removesuffix('s')}.rst" for path in plugins}
    assert pages <= {page.name for page in (ROOT / "docs" / "reference").iterdir()}, "run `make docs`"


def test_modules_and_playbooks_have_the_arguments_that_the_verbs_declare():
    done = subprocess.run([sys.executable, ROOT / ".ci/generate-verbs", "--check"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_page_of_patches_is_the_table_as_it_is_now():
    page = subprocess.check_output([sys.executable, ROOT / ".ci" / "generate-patches-page"], text=True)
    assert (ROOT / "docs" / "core-patches.md").read_text("utf-8") == page, "run `make docs`"
