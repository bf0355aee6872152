# Needs clang with libFuzzer (Debian: clang and libclang-rt-dev). Not part of CI.

FUZZ_SECONDS ?= 60
FUZZ := build/fuzz
FUZZ_SOURCES := tests/fuzz/fuzz_config.c $(wildcard src/config/*.c) kernels/fail.c \
    src/error.c src/hash.c src/number.c src/text.c

$(FUZZ)/fuzz_config: $(FUZZ_SOURCES) $(wildcard src/*.h src/config/*.h)
	@mkdir -p $(@D)
	clang $(CPPFLAGS) -std=gnu11 -O1 -g -fsanitize=fuzzer $(SANITIZERS) -o $@ $(FUZZ_SOURCES) \
	    -liniparser -lm

.PHONY: fuzz
fuzz: $(FUZZ)/fuzz_config ## fuzz the config parsers under sanitizers, for FUZZ_SECONDS
	@mkdir -p $(FUZZ)/corpus && cp --parents $(wildcard configs/*.ini data/golden/*.ini) $(FUZZ)/corpus
	$< -max_total_time=$(FUZZ_SECONDS) -max_len=2048 -timeout=10 -artifact_prefix=$(FUZZ)/ \
	    -dict=tests/fuzz/config.dict $(FUZZ)/corpus
