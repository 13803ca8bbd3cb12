---
namespace: belfry
name: handlers
version: 0.3.0
readme: README.md
authors:
  - The belfry.handlers maintainers
description: No handler is ever lost, run in the wrong order or left unexplained.
license:
  - GPL-3.0-or-later
tags: [tools, infrastructure, handlers]
# galaxy-importer insists on an address. This reserved one stands in until the repository is public.
repository: https://belfry.example/handlers
dependencies: {}
build_ignore: [.ci, .venv, .nox, .tools, ".*_cache", .ansible, .gitignore, .pre-commit-hooks.yaml, changelogs/fragments, changelogs/.plugin-cache.yaml, CONTRIBUTING.md, build, dist, extensions, src, tests, Makefile, noxfile.py, pyproject.toml, uv.lock, "*.tar.gz"]
