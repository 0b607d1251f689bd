# Each target builds what it needs. For another host: make test PYTHON=python3.14 VENV=.venv-3.14
PYTHON ?= python3
VENV ?= .venv
# `dev` builds faster, runs slower and has assertions.
PROFILE ?= release
# For `release-tests`: the first release of each series, and those of Ubuntu 24.04 and Debian 13.
RELEASES ?= 3.11.0 3.12.0 3.12.3 3.13.0 3.13.5 3.14.0 3.15.0
# Where micromamba installs interpreters.
HOSTS ?= target/hosts

BIN := $(abspath $(VENV))/bin
DEV := --release --config .cargo/dev.toml
BUILD := $(if $(filter dev,$(PROFILE)),$(DEV),--release)
ACTIVE := env -u CONDA_PREFIX VIRTUAL_ENV="$(abspath $(VENV))" PYO3_PYTHON="$(BIN)/python"
EXTENSION_SOURCES := Cargo.toml Cargo.lock build.rs pyproject.toml $(shell find src -name '*.rs')

.PHONY: demo test pytest browser-tests build lint bench cpython-tests library-tests reference
.PHONY: release-tests debug-tests valgrind fuzz fuzz-compiler check-wheel check-installs

demo: build
	"$(BIN)/python" examples/demo.py

test: pytest
	$(ACTIVE) LD_LIBRARY_PATH="$$("$(BIN)/python" -c 'import sys; print(sys.base_prefix)')/lib" \
		cargo test --quiet $(DEV) --lib

pytest: build
	"$(BIN)/python" -m pytest -q --numprocesses auto --dist worksteal $(OPTIONS)

release-tests: $(RELEASES:%=target/releases/%/pyvenv.cfg)
	failed=; for release in $(RELEASES); do \
		echo "== $$release"; \
		$(MAKE) --silent ".venv-$${release%.*}/.built" && \
		"target/releases/$$release/bin/python" -m pytest -q --numprocesses auto --dist worksteal $(OPTIONS) || \
		failed="$$failed $$release"; \
	done; \
	[ -z "$$failed" ] || { echo "Failed on$$failed" >&2; exit 1; }

browser-tests: build $(VENV)/.browser
	"$(BIN)/python" -m pytest -q tests/browser

build: $(VENV)/.test
	$(ACTIVE) "$(BIN)/maturin" develop --quiet $(BUILD)
	touch "$(VENV)/.built"

lint: build $(VENV)/.lint
	cargo fmt --check
	rustfmt --check fuzz/compile.rs
	$(ACTIVE) cargo clippy --quiet $(DEV) --all-targets -- -D warnings
	"$(BIN)/ruff" check
	"$(BIN)/ruff" format --check
	"$(BIN)/mypy"
	"$(BIN)/python" -m mypy.stubtest funcvm._native
	"$(BIN)/python" -m tools.check_licences

bench: build $(VENV)/.bench
	"$(BIN)/python" -m benchmarks --rivals $(WORKLOADS)

cpython-tests: build
	"$(BIN)/python" -m tools.conformance.cpython $(MODULES)

library-tests: build
	"$(BIN)/python" -m tools.conformance.libraries $(LIBRARIES)

debug-tests: build
	PYTHONDEVMODE=1 PYTHONMALLOC=debug "$(BIN)/python" -m pytest -q

# CPython keeps much of its own memory to the end, so only what is definitely lost counts.
valgrind: build
	PYTHONMALLOC=malloc valgrind --quiet --error-exitcode=1 --fair-sched=yes --leak-check=full \
		--show-leak-kinds=definite --errors-for-leak-kinds=definite \
		--suppressions=tools/valgrind.supp \
		"$(BIN)/python" -m pytest -q tests/test_leaks.py tests/test_programs.py::test_in_process

fuzz: build
	"$(BIN)/python" -m tools.fuzz $(OPTIONS)

# Needs nightly Rust and cargo-fuzz. The front end has no unsafe code for a sanitizer to watch.
fuzz-compiler:
	mkdir -p fuzz/corpus/compile
	cp Cargo.lock fuzz
	cargo +nightly fuzz run --sanitizer none --debug-assertions compile \
		fuzz/corpus/compile tests/programs -- -max_len=600 -max_total_time=1200 $(OPTIONS)

check-wheel: build
	rm -f dist/*.whl
	$(ACTIVE) "$(BIN)/maturin" build --quiet $(BUILD) --out dist -i "$(BIN)/python"
	"$(BIN)/python" -m tools.check_install dist/*.whl

# The last two each compile everything again. The git URL gives the last commit.
check-installs: check-wheel
	rm -f dist/*.tar.gz
	"$(BIN)/maturin" sdist --out dist
	"$(BIN)/python" -m tools.check_install dist/*.tar.gz
	"$(BIN)/python" -m tools.check_install "git+file://$(CURDIR)@$$(git rev-parse HEAD)"

reference: build
	"$(BIN)/python" -m tools.instruction_reference > docs/instructions.md

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv "$(VENV)"
	"$(BIN)/python" -m pip install --quiet "pip>=25.1"

$(VENV)/.test $(VENV)/.lint $(VENV)/.bench $(VENV)/.browser: $(VENV)/.%: pyproject.toml | $(VENV)/pyvenv.cfg
	"$(BIN)/python" -m pip install --quiet --group $*
	touch "$@"

# A series, such as 3.12, or one release. The ABI is named to keep free-threaded builds out.
.PRECIOUS: $(HOSTS)/%/bin/python
$(HOSTS)/%/bin/python:
	micromamba create --quiet --yes --prefix "$(abspath $(HOSTS))/$*" --channel conda-forge \
		"python=$*" "python_abi=3.$(word 2,$(subst ., ,$*))=*_cp3$(word 2,$(subst ., ,$*))"

# One extension module serves a whole series, and is built again only when its sources change.
.venv-%/.built: $(EXTENSION_SOURCES) | $(HOSTS)/%/bin/python
	$(MAKE) build PYTHON="$(HOSTS)/$*/bin/python" VENV=".venv-$*"

# A release borrows funcvm and the test packages from the environment of its series.
target/releases/%/pyvenv.cfg: | $(HOSTS)/%/bin/python
	"$(HOSTS)/$*/bin/python" -m venv --without-pip "$(@D)"
	packages=lib/python$(basename $*)/site-packages; \
	echo "import site; site.addsitedir('$(CURDIR)/.venv-$(basename $*)/$$packages')" \
		> "$(@D)/$$packages/series.pth"
