# What needs a GPU. `make gpu-kit` links it all statically into one folder, which can be carried to a
# machine that has a GPU but not the libraries: there, run `make test-gpu KIT=that/folder`.

KIT_FOLDER := $(or $(KIT),build/gpu-kit)
GPU_CHECK := $(BUILD)/tests/gpu/check_gpu

$(GPU_CHECK): $(GPU_CHECK).o $(BUILD)/tests/gpu/checks.o $(TEST_ARCHIVE) $(ARCHIVE)
	@echo "LINK $@"
	@$(LINK) -Wl,--wrap=cudaLaunchCooperativeKernel

.PHONY: gpu-kit test-gpu check-stack
gpu-kit: ## build what test-gpu runs, into build/gpu-kit
	@scripts/setup.sh build test
	@mkdir -p $(KIT_FOLDER)
	@$(MAKE) CUDA=1 STATIC=1 CHECKED=0 $(KIT_FOLDER)/ising $(KIT_FOLDER)/check_gpu
	@$(MAKE) CUDA=1 STATIC=1 CHECKED=1 $(KIT_FOLDER)/check_gpu_checked

$(KIT_FOLDER)/ising: $(PROGRAM) FORCE
	@cp $< $@
$(KIT_FOLDER)/check_gpu $(KIT_FOLDER)/check_gpu_checked: $(GPU_CHECK) FORCE
	@cp $< $@

GPU_PHYSICS := tests/test_averages.py tests/test_sites.py
test-gpu: export ISING := $(abspath $(KIT_FOLDER))/ising
test-gpu: export ISING_TEST_BACKEND := cuda
test-gpu: $(if $(KIT),,gpu-kit) ## the tests that need a GPU; KIT=folder takes them ready built
	OMP_NUM_THREADS=4 $(PYTEST) -n 4 -m gpu tests/test_gpu.py tests/test_audit.py
	@scripts/regress.sh
	$(PYTEST) -n 8 -m 'not slow' $(GPU_PHYSICS)

# The kernels are tuned for sm_90. For others the compiler spills more, up to 280 bytes for sm_60.
check-stack: $(CUDA_OBJECTS) ## fail if a kernel's stack, spills included, is over 32 bytes (320 off sm_90)
ifeq ($(CUDA),1)
	@awk '/Compiling entry function/ { kernel = $$7 " " $$9; most = $$9 ~ /sm_90/ ? 32 : 320; kernels++ } \
	    /bytes stack frame/ && $$1 > most { print kernel, "has", $$1, "bytes of stack"; bad++ } \
	    /cannot be statically determined/ { print; bad++ } \
	    END { print kernels + 0, "kernels,", bad + 0, "with too much stack"; exit bad || !kernels }' \
	    $(CUDA_OBJECTS:=.report)
else
	@echo "check-stack: there is no nvcc, so no kernel was built"
endif
