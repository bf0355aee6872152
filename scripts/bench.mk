# `make bench`: the speed tables of docs/performance.md, for this machine.

BENCH_TOOLS := build/bench
BENCH_C := $(addprefix $(BENCH_TOOLS)/,textbook_cpu textbook_wolff peak_memory)
BENCH_CUDA := $(call when,CUDA,$(addprefix $(BENCH_TOOLS)/,textbook_gpu bare_context))
BENCH_COMPILE = $(CC) -std=gnu11 -D_GNU_SOURCE -O3 -march=native -Wall -Wextra -Isrc -o $@ $< -lm

.PHONY: bench bench-tools
bench: $(ISING_TARGET) bench-tools ## time the program; BENCH='gpu cpu' picks sections, BENCH=--help lists them
	@$(PYTHON) scripts/bench --program "$${ISING:-./ising}" --tools $(BENCH_TOOLS) $(BENCH)

bench-tools: $(BENCH_C) $(BENCH_TOOLS)/textbook_cpu_branch_free $(BENCH_CUDA)

# Always rebuilt: -march=native means this machine, and the nodes of a cluster share their folders.
$(BENCH_C): $(BENCH_TOOLS)/%: scripts/bench/%.c FORCE
	@mkdir -p $(@D)
	@$(BENCH_COMPILE)

$(BENCH_TOOLS)/textbook_cpu_branch_free: scripts/bench/textbook_cpu.c FORCE
	@mkdir -p $(@D)
	@$(BENCH_COMPILE) -DBRANCH_FREE

$(BENCH_CUDA): $(BENCH_TOOLS)/%: scripts/bench/%.cu
	@mkdir -p $(@D)
	@$(NVCC) -std=c++17 -O3 $(ARCH_FLAGS) -Xcompiler=-Wall,-Wextra -Isrc -o $@ $<
