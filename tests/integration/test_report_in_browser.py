"""The HTML page in headless Chromium, and the chart in real Mermaid."""

import os
import shutil
import subprocess

import pytest
from harness import change, handler, play
from playwright.sync_api import sync_playwright

HOSTILE = """<img src=x onerror=alert(1)> "q" `b` end __x__ 再起動 #1; --> %% [z]"""
ROLE = "postgresql_streaming_replica_with_automatic_failover_and_backups"
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def need(program):
    if not shutil.which(program):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return shutil.which(program)


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=need("chromium"), args=OFFLINE)
        yield browser.new_page()
        browser.close()


def report(project, kind):
    project.write(f"roles/{ROLE}/handlers/main.yml", [handler(HOSTILE, listen="config")])
    tasks = [change("write", ["config", "own"]), {"fail": None, "when": "inventory_hostname == 'web10'"}]
    project.site(play(tasks, [handler("own")], roles=[ROLE]))
    project.run(inventory="web1,web10")
    assert project.tool("report", trace="../trace-1.jsonl", format=kind, output=f"report.{kind}").rc == 0
    return project.path / f"report.{kind}"


def test_the_page_filters_by_keyboard_in_light_and_dark(project, page):
    noise = []
    page.on("console", lambda message: noise.append(message.text))
    page.on("dialog", lambda dialog: noise.append(dialog.message))
    page.on("request", lambda request: None if request.url.startswith("file:") else noise.append(request.url))
    page.goto(report(project, "html").as_uri())

    def rows():
        return [row.split()[1] for row in page.locator("h3:text('Outcomes') + div tbody tr:visible").all_inner_texts()]

    assert page.locator("h2").first.inner_text().startswith("Lost or failed")
    assert f"{ROLE} : {HOSTILE}" in page.locator("tbody tr").first.inner_text()
    assert rows() == ["lost", "lost", "ran", "ran"]
    assert page.locator("td time").count() >= 2
    assert ROLE in page.locator("svg .lost text").evaluate_all("all => all.map(each => each.textContent).join('')")
    assert page.locator("svg g").evaluate_all("all => all.every(box => box.getBBox().width <= 300)")
    assert page.locator(".scroll").evaluate_all("all => all.every(each => each.scrollWidth <= each.clientWidth)")
    page.keyboard.press("Tab")
    page.keyboard.type("web1")
    assert rows() == ["ran", "ran"]
    assert page.locator("svg .faded").count() == 0
    page.keyboard.press("Tab")
    page.keyboard.press("End")
    assert (rows(), page.locator("svg .faded").count()) == (["ran"], 1)
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    assert rows() == []
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.locator("h3:text('Outcomes') + div tbody tr:visible").nth(3).wait_for()

    backgrounds = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert (backgrounds, noise) == ({"rgb(255, 255, 255)", "rgb(13, 17, 23)"}, [])


def test_real_mermaid_draws_the_names_as_text(project, page):
    subprocess.run([need("npm"), "pack", "--silent", "mermaid@11"], cwd=project.scratch, check=True)
    subprocess.run(
        ["tar", "xf", next(project.scratch.glob("mermaid-*.tgz")), "package/dist/mermaid.min.js"],
        cwd=project.scratch,
        check=True,
    )
    page.add_script_tag(path=project.scratch / "package/dist/mermaid.min.js")
    chart = report(project, "mermaid").read_text()
    page.evaluate("async chart => { document.body.innerHTML = (await mermaid.render('chart', chart)).svg }", chart)
    assert sorted(page.locator(".node").all_text_contents()) == sorted(
        ["write", "config", "own", "own (lost 1, ran 1)", f"{ROLE} : {HOSTILE} (lost 1, ran 1)"]
    )
