# Checks of the package as users get it. tests/README.md says what each shows.
.PHONY: check-wheel check-git-install check-arm check-pythons check-versions

check-wheel: $(VENV)/.wheel-tools
	PYTHON="$(BIN)/python" PATH="$(BIN):$$PATH" tests/distribution/check.sh wheel

check-git-install:
	PYTHON="$(PYTHON)" tests/distribution/check.sh git

check-arm: $(VENV)/.cross-tools
	$(CROSS_CHECK)/arm.sh $(ARGS)

check-pythons: $(addprefix check-python-,oldest newest free-threaded)

check-python-%:
	WERROR=$(WERROR) tests/distribution/pythons.sh $* $(ARGS)

check-versions: $(addprefix check-versions-,oldest newest)

check-versions-%: build $(VENV)/.wheel-tools
	rm -rf build/wheel
	PATH="$(BIN):$$PATH" SKBUILD_BUILD_DIR=$(BUILD) SKBUILD_CMAKE_DEFINE="$(DEFINES)" \
		pyproject-build --wheel --no-isolation --outdir build/wheel
	PYTHON="$(PYTHON)" tests/distribution/versions.sh $* $(ARGS)

$(VENV)/.wheel-tools: $(VENV)/.tools
	$(PIP) auditwheel build patchelf
	touch $@

# $(CROSS_CHECK)/name.sh runs a script that calls cross_build, which needs $(VENV)/.cross-tools.
CROSS_CHECK = WERROR=$(WERROR) PATH="$(BIN):$$PATH" tests/distribution

$(VENV)/.cross-tools: $(VENV)/.tools
	$(PIP) --upgrade build "scikit-build-core>=1.0" "ziglang~=0.17.0"
	touch $@

.PHONY: check-windows check-macos

check-windows: $(VENV)/.cross-tools
	$(CROSS_CHECK)/windows.sh $(ARGS)

check-macos: $(VENV)/.cross-tools
	$(CROSS_CHECK)/macos.sh
