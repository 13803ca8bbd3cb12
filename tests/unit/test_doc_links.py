"""Every relative link in the README and the manual leads to a file, and to a heading if it names one."""

import re
from collections import Counter
from urllib.parse import unquote, urlsplit

import pytest
from harness import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def prose(page):
    """The page without its fenced code, where a comment would look like a heading."""
    return re.sub(r"^ *(`{3,}).*?^ *\1 *$", "", page.read_text("utf-8"), flags=re.M | re.S)


def anchors(page):
    """The ids that GitHub gives the page's headings. A repeated heading gets a number."""
    seen = Counter()
    for heading in re.findall(r"^#{1,6} +(.*?) *$", prose(page), re.M):
        text = re.sub(r"\]\(.*?\)", "", heading)
        anchor = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
        yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
        seen[anchor] += 1


def links(page):
    text = re.sub(r"(`+)[^\n]+?\1", "code", prose(page))
    return re.findall(r"\]\(([^)\s]+)", text) + re.findall(r"^\[[^]]+\]: +(\S+)", text, re.M)


def resolves(page, link):
    url = urlsplit(link)
    if url.scheme or url.netloc:
        return True
    target = page.parent / unquote(url.path) if url.path else page
    if not url.fragment:
        return target.exists()
    return target.is_file() and unquote(url.fragment) in anchors(target)


def broken_links(page):
    return [link for link in links(page) if not resolves(page, link)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_resolves(page):
    assert broken_links(page) == []


def test_a_missing_file_or_heading_is_found(tmp_path):
    (tmp_path / "other.md").write_text("# 1. `free` and `host_pinned`\n```sh\n# comment\n```\n## Twice\n## Twice\n")
    good = ["other.md", "other.md#1-free-and-host_pinned", "other.md#twice-1", "#top", "https://example.org/a#b"]
    bad = ["gone.md", "gone.md#top", "other.md#comment", "other.md#twice-2", "#bottom"]
    page = tmp_path / "page.md"
    page.write_text("# Top\n`[in code](gone.md)`\n" + "\n".join(f"[`text`]({link})" for link in good + bad))
    assert broken_links(page) == bad
