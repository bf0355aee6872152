# Formatters and linters. Each file that passed clang-tidy leaves a stamp, so a second run is quick.

C_FILES := $(sort $(shell find src kernels tests scripts -name '*.[ch]' -o -name '*.cu' -o -name '*.cuh'))
SHELL_FILES := .ci/run $(shell find scripts tests -name '*.sh')
TIDY_STAMPS := $(patsubst %,$(BUILD)/tidy/%.passed,$(filter %.c $(call when,CUDA,%.cu),$(C_FILES)))
TIDY_INPUTS := .clang-tidy $(filter %.h %.cuh,$(C_FILES))

.PHONY: lint lint-all lint-format lint-tidy lint-scripts format
lint: ## install what is missing and run clang-format, clang-tidy, ruff, mypy and shellcheck
	@scripts/setup.sh build test lint
	@$(MAKE) --keep-going --output-sync lint-all

lint-all: lint-format lint-scripts lint-tidy

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

lint-scripts:
	shellcheck $(SHELL_FILES)
	$(PYTHON) -m ruff format --quiet --diff scripts tests
	$(PYTHON) -m ruff check --quiet scripts tests
	$(PYTHON) -m mypy

lint-tidy: $(TIDY_STAMPS)

# The C files are compiled by GCC, whose omp.h clang may lack.
$(BUILD)/tidy/%.c.passed: %.c $(TIDY_INPUTS) | $(BUILD)/version.h
	@clang-tidy --quiet $< -- $(CPPFLAGS) -Itests -std=gnu11 -fopenmp -fno-caret-diagnostics \
	    -idirafter $(shell $(CC) -print-file-name=include) '-D__malloc__(...)=__malloc__'
	@mkdir -p $(@D) && touch $@

# Clang's CUDA wrapper includes texture headers that toolkits since 12 no longer have.
$(BUILD)/tidy/%.cu.passed: %.cu $(TIDY_INPUTS) $(BUILD)/tidy/texture_fetch_functions.h
	@clang-tidy --quiet $< -- $(CPPFLAGS) -Itests -std=c++17 $(CUDA_CPPFLAGS) \
	    -fno-caret-diagnostics --cuda-host-only --cuda-path=$(dir $(realpath $(NVCC))).. \
	    -isystem $(dir $(realpath $(NVCC)))../include/cccl -isystem $(BUILD)/tidy \
	    -Wno-unknown-cuda-version -D__CLANG_CUDA_TEXTURE_INTRINSICS_H__ \
	    -Xclang -fcuda-allow-variadic-functions
	@mkdir -p $(@D) && touch $@

$(BUILD)/tidy/texture_fetch_functions.h:
	@mkdir -p $(@D) && touch $@

format: ## rewrite the C, CUDA and Python files in the project's format
	clang-format -i $(C_FILES)
	$(PYTHON) -m ruff format scripts tests
