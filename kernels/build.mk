# The back ends. Sets KERNEL_OBJECTS and KERNEL_LIBS for the Makefile.
KERNEL_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard kernels/*.c))
KERNEL_LIBS :=
