PYTHON ?= python3
BIN := .venv/bin
WEB := client_sdk/web
WEB_BIN := $(CURDIR)/$(WEB)/node_modules/.bin
# Without npm, the tests that need it skip and say how to get it.
WEB_TOOLS := $(if $(shell command -v npm),$(WEB)/node_modules/.installed)

.PHONY: demo test test-plain lint lint-web bench churn fuzz

demo: .venv/installed
	$(BIN)/thinkwheel demo arena

# Many tests mostly wait for other processes, so three workers suit two cores.
test: .venv/dev-installed $(WEB_TOOLS)
	$(BIN)/pytest --numprocesses=3 --dist=worksteal

test-plain: .venv/dev-installed $(WEB_TOOLS)
	THINKWHEEL_PLAIN_PYTHON=1 $(BIN)/pytest --numprocesses=3 --dist=worksteal -m "not compiled" tests/server

lint: .venv/dev-installed $(if $(WEB_TOOLS),lint-web)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-web: $(WEB)/node_modules/.installed
	cd $(WEB) && npm run --silent check
	cd server/thinkwheel/inspector/page && "$(WEB_BIN)/tsc" && "$(WEB_BIN)/biome" check --error-on-warnings
	cd server/thinkwheel/replay/page && "$(WEB_BIN)/tsc" && "$(WEB_BIN)/biome" check --error-on-warnings

bench: .venv/dev-installed
	$(BIN)/python tests/benchmarks/run.py all

churn: .venv/dev-installed
	$(BIN)/python tests/soak/churn.py

fuzz: .venv/dev-installed
	$(BIN)/pip install --quiet atheris==3.0.0
	$(BIN)/python tests/soak/fuzz.py

.venv/installed: pyproject.toml $(wildcard server/thinkwheel/speedups/*.[ch])
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/dev-installed: .venv/installed requirements-dev.txt
	$(BIN)/pip install --quiet --requirement requirements-dev.txt
	touch $@

$(WEB)/node_modules/.installed: $(WEB)/package.json
	cd $(WEB) && npm install --no-audit --no-fund
	touch $@
