# Each target makes .venv and builds the package into it when needed.
PYTHON ?= python3
WERROR ?= OFF
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

VENV := .venv
BIN := $(CURDIR)/$(VENV)/bin
BUILD := build/package
DEFINES := FASTCONV_WERROR=$(WERROR);CMAKE_EXPORT_COMPILE_COMMANDS=ON
PIP := "$(BIN)/python" -m pip install --quiet --disable-pip-version-check

# Directories are listed too, so that deleting a file causes a new build.
SOURCES := CMakeLists.txt pyproject.toml \
	$(shell find cmake csrc src third_party -name __pycache__ -prune -o ! -name '*.so' -print)
CPP_FILES = $(shell find csrc bench tests -name '*.hpp' -o -name '*.cpp')
# The build compiles the kernels once per instruction set, with flags that only GCC knows.
# clang-tidy reads them once, with its own.
KERNEL_UNITS = $(filter csrc/kernels/%table.cpp,$(CPP_FILES))
# The build compiles the bindings as one file, and the portable code as another.
CPP_UNITS = $(foreach target,_fastconv fastconv_portable, \
	$(BUILD)/CMakeFiles/$(target).dir/Unity/unity_0_cxx.cxx) csrc/kernels/dispatch.cpp \
	$(filter-out %/macos.cpp %/windows.cpp,$(filter csrc/runtime/systems/%,$(CPP_FILES)))

# Prints the requirements of one extra, so that its tools can be installed without a new build.
EXTRA = "$(BIN)/python" -c 'import importlib.metadata as m, sys; \
	print(*(r.split(";")[0] for r in m.requires("fastconv") if f"\"{sys.argv[1]}\"" in r), sep="\n")'

.PHONY: build tools demo test test-each-isa test-peers lint format clean
.DELETE_ON_ERROR:

build: $(VENV)/.built-$(WERROR)

# Installs ahead what the tests, linters and wheel check need, so that they can run side by side.
tools: build $(VENV)/.extra-test $(VENV)/.extra-lint $(VENV)/.wheel-tools

demo: build
	"$(BIN)/python" -m fastconv $(ARGS)

test: build $(VENV)/.extra-test
	"$(BIN)/python" -m pytest $(ARGS)

# The whole suite under each instruction set that this CPU has, two at a time.
test-each-isa: build $(VENV)/.extra-test
	$(MAKE) --jobs=2 --output-sync=target $$("$(BIN)/python" -c \
		'from fastconv import _fastconv as core; print(*("test-on-" + s for s in core.supported_isas()))')

test-on-%:
	FASTCONV_ISA=$* $(MAKE) test ARGS="-q -p no:cacheprovider $(ARGS)"

test-peers: build $(VENV)/.extra-test $(VENV)/.extra-peers
	"$(BIN)/python" -m pytest tests/peers $(ARGS)

lint: build $(VENV)/.extra-lint
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/clang-format" --dry-run --Werror $(CPP_FILES)
	printf '%s\n' $(CPP_UNITS) | xargs -P $(JOBS) -n 1 "$(BIN)/clang-tidy" --quiet -p $(BUILD) \
		--extra-arg=-Wno-unknown-warning-option --extra-arg=-Wno-ignored-optimization-argument \
		--extra-arg=-Wno-unused-command-line-argument
	"$(BIN)/clang-tidy" --quiet $(KERNEL_UNITS) -- -std=c++20 -Icsrc \
		-DFASTCONV_VECTOR_BYTES=16 -DFASTCONV_VECTOR_REGISTERS=16

format: $(VENV)/.extra-lint
	"$(BIN)/ruff" check --fix-only --quiet .
	"$(BIN)/ruff" format .
	"$(BIN)/clang-format" -i $(CPP_FILES)

clean:
	rm -rf $(VENV) build

# The build tools live in .venv, not in pip's throwaway environment, so that builds are incremental.
$(VENV)/.tools:
	$(PYTHON) -m venv $(VENV)
	$(PIP) "scikit-build-core>=0.11" "pybind11>=3.0" cmake ninja
	touch $@

$(VENV)/.built-$(WERROR): $(VENV)/.tools $(SOURCES)
	PATH="$(BIN):$$PATH" SKBUILD_BUILD_DIR=$(BUILD) \
		SKBUILD_CMAKE_DEFINE="$(DEFINES)" \
		$(PIP) --no-build-isolation .
	rm -f $(VENV)/.built-*
	touch $@

$(VENV)/.extra-%: pyproject.toml | build
	$(EXTRA) $* > $@
	$(PIP) -r $@

include tests/distribution/checks.mk
include tests/native/checks.mk
