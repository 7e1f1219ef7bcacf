# Checks of the package as users get it. docs/installing.md says what each shows.
.PHONY: check-wheel check-git-install

check-wheel: $(VENV)/.wheel-tools
	PYTHON="$(BIN)/python" PATH="$(BIN):$$PATH" tests/distribution/check.sh wheel

check-git-install:
	PYTHON="$(PYTHON)" tests/distribution/check.sh git

$(VENV)/.wheel-tools: $(VENV)/.tools
	$(PIP) auditwheel build patchelf
	touch $@
