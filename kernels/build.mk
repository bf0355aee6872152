# The back ends. Sets KERNEL_OBJECTS and KERNEL_LIBS for the Makefile.

# ---- The CPU's inner loop, once for each instruction set

SIMD_portable :=
SIMD_avx2 := -mavx2
SIMD_avx512 := -mavx512f
ifneq ($(findstring x86_64,$(shell $(CC) -dumpmachine)),)
SIMD_portable := -mno-avx2
SIMD_avx2 += -mno-avx512f
SIMD_SETS := avx512 avx2
endif
VECTOR_OBJECTS := $(patsubst %,$(BUILD)/kernels/cpu/vector_pass_%.o,$(SIMD_SETS) portable)

$(VECTOR_OBJECTS): $(BUILD)/kernels/cpu/vector_pass_%.o: kernels/cpu/vector_pass.c $(CONFIGURED)
	@echo "CC   $< ($*)"
	@mkdir -p $(@D)
	@$(CC) $(CPPFLAGS) $(CFLAGS) $(SIMD_$*) -MMD -MP -c -o $@ $<

KERNEL_SOURCES := $(wildcard kernels/*.c kernels/audit/*.c kernels/cpu/*.c)
KERNEL_SOURCES := $(filter-out %/vector_pass.c,$(KERNEL_SOURCES)) kernels/cuda/absent.c
KERNEL_OBJECTS := $(VECTOR_OBJECTS) $(KERNEL_SOURCES:%.c=$(BUILD)/%.o)
KERNEL_LIBS :=
