"""Reads a reported place back, so that a test can say what is written there and not count lines."""


def written_at(project, place):
    lines = (project.path / place["file"]).read_text(encoding="utf-8-sig").splitlines()
    return lines[place["line"] - 1].strip().removeprefix("- ")
