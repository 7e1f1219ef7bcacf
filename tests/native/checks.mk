# `make check-native`: the checks that need more than pip. tests/README.md says what each shows.
# Instrumented kernels are slow to compile, so each variant builds only those that it runs.
ifeq ($(shell uname -m),x86_64)
OWN_KERNELS := avx2
OTHER_MACHINE := aarch64
OTHER_KERNELS := neon
else
OWN_KERNELS := neon
OTHER_MACHINE := x86_64
OTHER_KERNELS := avx2
endif

CROSS_COMPILER := $(OTHER_MACHINE)-linux-gnu-g++
NATIVE_PACKAGES := qemu-user g++-$(subst _,-,$(OTHER_MACHINE))-linux-gnu clang libclang-rt-dev
NATIVE_CHECKS := check-address check-threads check-other-machine check-old-cpu
ADDRESS_RUNTIME = $(firstword $(wildcard $(foreach name,asan asan-$(shell uname -m), \
	$(shell clang++ -print-file-name=libclang_rt.$(name).so))))

# The other folders test Python code alone.
SANITIZED_TESTS := -m "not unsanitized" tests/api tests/numerics tests/planner tests/process

# $(call build_variant,directory,options,targets)
build_variant = "$(BIN)/cmake" -S . -B build/$(1) -G Ninja --log-level=WARNING \
	-DCMAKE_MAKE_PROGRAM="$(BIN)/ninja" -DCMAKE_CXX_FLAGS_RELEASE=-O1 \
	-DFASTCONV_NATIVE_TESTS=ON -DFASTCONV_PYTHON=OFF -DFASTCONV_WERROR=$(WERROR) $(2) && \
	"$(BIN)/cmake" --build build/$(1) --parallel $(JOBS) --target $(3) -- -k 0

.PHONY: check-native native-packages native-tools $(NATIVE_CHECKS)

check-native: native-tools build $(VENV)/.extra-test
	$(MAKE) --jobs=2 --output-sync=target $(NATIVE_CHECKS)

native-packages:
	@echo $(NATIVE_PACKAGES)

native-tools:
	@command -v qemu-$(OTHER_MACHINE) && command -v $(CROSS_COMPILER) && \
		test -f "$(ADDRESS_RUNTIME)" || \
		{ echo "This needs Linux, and Debian's $(NATIVE_PACKAGES)" >&2; exit 1; }

# Also the one build with Clang, so it compiles every instruction set.
check-address: $(VENV)/.extra-test
	$(call build_variant,address,-DCMAKE_CXX_COMPILER=clang++ -DFASTCONV_PYTHON=ON \
		-DPython_EXECUTABLE="$(BIN)/python" \
		-Dpybind11_DIR="$$("$(BIN)/python" -m pybind11 --cmakedir)" \
		-DFASTCONV_SANITIZE=$(ADDRESS_SANITIZERS) \
		-DFASTCONV_SANITIZED_KERNELS=$(OWN_KERNELS),_fastconv)
	rm -rf build/address/site && mkdir build/address/site && cp -R src/fastconv build/address/site
	cp build/address/_fastconv.*.so build/address/site/fastconv
	PYTHONPATH="$(CURDIR)/build/address/site" FASTCONV_ISA=$(OWN_KERNELS) \
		ASAN_OPTIONS=$(ADDRESS_OPTIONS) UBSAN_OPTIONS=print_stacktrace=1 \
		LD_PRELOAD="$(ADDRESS_RUNTIME) libstdc++.so.6" \
		"$(BIN)/python" -m pytest -q --capture=sys $(SANITIZED_TESTS) $(ARGS)

ADDRESS_SANITIZERS := address,undefined
# Python never frees everything. Stacks of allocations would double the time.
ADDRESS_OPTIONS := detect_leaks=0:allocator_may_return_null=1:malloc_context_size=0

# The 512-bit tiles share this build's objects, though their own code is not instrumented.
check-threads: $(VENV)/.tools
	$(call build_variant,threads,-DFASTCONV_SANITIZE=thread \
		-DFASTCONV_SANITIZED_KERNELS=baseline,check_baseline check_wide)
	TSAN_OPTIONS=halt_on_error=1 build/threads/tests/native/check_baseline threads
	build/threads/tests/native/check_wide kernels threads

check-other-machine: $(VENV)/.tools
	$(call build_variant,$(OTHER_MACHINE),-DCMAKE_CXX_COMPILER=$(CROSS_COMPILER) \
		-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=$(OTHER_MACHINE),check_$(OTHER_KERNELS))
	qemu-$(OTHER_MACHINE) -cpu max -L /usr/$(OTHER_MACHINE)-linux-gnu \
		build/$(OTHER_MACHINE)/tests/native/check_$(OTHER_KERNELS) kernels threads

check-old-cpu: build $(VENV)/.extra-test
	FASTCONV_TEST_BUILD=$(BUILD) "$(BIN)/python" -m pytest -q tests/native/old_cpu.py
