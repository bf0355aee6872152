# libFuzzer on the config parsers, under sanitizers. An input that fails is left in build/fuzz/.

FUZZ_SECONDS ?= 60
FUZZ_RUNS ?= 50000
FUZZ := build/fuzz
FUZZ_SOURCES := tests/fuzz/fuzz_config.c $(wildcard src/config/*.c) \
    $(wildcard $(patsubst %,src/%.c,error fail number path schedule text))

$(FUZZ)/fuzz_config: $(FUZZ_SOURCES) $(wildcard src/*.h src/config/*.h) $(LIBRARY)
	@scripts/setup.sh build clang && scripts/setup.sh fuzz
	@mkdir -p $(@D)
	@clang $(CPPFLAGS) -std=gnu11 -O1 -g -fsanitize=fuzzer $(SANITIZERS) -o $@ $(FUZZ_SOURCES) \
	    $(LIBRARY) $(LIBRARY_FOLDERS:%=-L%) -liniparser -lgsl -lgslcblas \
	    $$($(CC) -print-file-name=libgomp.so) $(KERNEL_LIBS)

# $(call fuzz_from,CORPUS) adds the example configs to that folder, and starts from it.
fuzz_from = mkdir -p $(1) && cp --parents $(wildcard configs/*.ini data/golden/*.ini) $(1) && \
    $< $(1) -max_len=2048 -timeout=10 -artifact_prefix=$(FUZZ)/ -dict=tests/fuzz/config.dict

.PHONY: fuzz fuzz-seeded
fuzz: $(FUZZ)/fuzz_config ## fuzz the config parsers for FUZZ_SECONDS, going on from earlier runs
	@$(call fuzz_from,$(FUZZ)/corpus) -max_total_time=$(FUZZ_SECONDS)

# Hints from comparisons would hold addresses, which differ from run to run.
fuzz-seeded: $(FUZZ)/fuzz_config ## the same for FUZZ_RUNS inputs, afresh and from a fixed seed
	@rm -rf $(FUZZ)/seeded
	@$(call fuzz_from,$(FUZZ)/seeded) -seed=1 -runs=$(FUZZ_RUNS) -use_cmp=0 -reload=0 \
	    2>$(FUZZ)/log || { tail -n 80 $(FUZZ)/log; exit 1; }
	@grep -E 'DONE|^Done' $(FUZZ)/log
