# Each target does its own set-up, given Python 3.10 or newer.
PYTHON ?= python3
UV := .tools/bin/uv
# Ansible finds a collection only below ansible_collections/<namespace>/<name>, so link the checkout there.
COLLECTIONS := $(or $(TMPDIR),/tmp)/belfry-$(shell id -u)-$(firstword $(shell pwd | cksum))
export ANSIBLE_COLLECTIONS_PATH := $(COLLECTIONS)
export PATH := $(CURDIR)/.venv/bin:$(CURDIR)/.tools/bin:$(PATH)

.PHONY: demo docs test test-all test-quick lint matrix matrix-all conformance packaging crashes generated histories bench link

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv

.venv/ready: pyproject.toml | $(UV)
	$(UV) venv --quiet --allow-existing --python .tools/bin/python .venv
	$(UV) pip install --quiet --python .venv/bin/python --group dev
	touch $@

.tools/bin/ansible-playbook: | $(UV)
	$(UV) pip install --quiet --python .tools/bin/python ansible-core

link:
	@mkdir -p "$(COLLECTIONS)/ansible_collections/belfry"
	@ln -sfn "$(CURDIR)" "$(COLLECTIONS)/ansible_collections/belfry/handlers"

demo: .tools/bin/ansible-playbook link
	.tools/bin/ansible-playbook -i localhost, belfry.handlers.demo

test: .venv/ready link
	tests/install-packages
	.venv/bin/pytest -n auto $(or $(ARGS),--sample)

test-all: .venv/ready link
	tests/install-packages
	.venv/bin/pytest -n auto $(ARGS)

docs: .venv/ready link
	.ci/generate-docs

test-quick: .venv/ready link
	.venv/bin/pytest -q tests/unit $(ARGS)

lint: .venv/ready link
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	cd "$(COLLECTIONS)" && MYPYPATH="$(CURDIR)/src" "$(CURDIR)/.venv/bin/mypy" --config-file "$(CURDIR)/pyproject.toml" -p ansible_collections.belfry.handlers.plugins -p belfry_handlers -p ansible_lint_rule
	PYTHONPATH=plugins .venv/bin/lint-imports --no-cache
	.venv/bin/antsibull-changelog lint
	.venv/bin/ansible-lint --offline --profile production $(wildcard playbooks roles)

matrix: .venv/ready link
	.venv/bin/nox -t ci -- $(ARGS)

matrix-all: .venv/ready link
	.venv/bin/nox -- $(ARGS)

conformance: .venv/ready link
	.venv/bin/nox -t ci -- tests/conformance

packaging: .venv/ready
	.venv/bin/pytest tests/packaging

crashes: .venv/ready link
	.venv/bin/pytest -n auto -rP tests/integration/ledger/test_ledger_crash*.py --crash-rounds=125 $(ARGS)

generated: .venv/ready link
	BELFRY_TEST_SEEDS=0:2000 .venv/bin/pytest -n auto tests/integration/test_generated.py -k same_run $(ARGS)

histories: .venv/ready link
	BELFRY_TEST_SEEDS=0:50 .venv/bin/pytest -n auto -rP tests/integration/ledger/test_ledger_histories.py $(ARGS)

bench: .venv/ready link
	.venv/bin/python tests/benchmarks/overhead.py $(ARGS)
	.venv/bin/python tests/benchmarks/report_cost.py
	.venv/bin/python tests/benchmarks/ledger_cost.py
	.venv/bin/python tests/benchmarks/deliver_speed.py
	.venv/bin/python tests/benchmarks/rolling_speed.py
