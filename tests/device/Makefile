# The test device: a stand-in for CUDA's toolkit and a GPU. See stand_in_cuda in tests/python/support.py.
OUT := $(abspath ../../build/device)
FLAGS = -O2 -g -Wall -Wextra -Werror -fPIC -shared -fcf-protection=none -I include -Wl,-z,defs,-soname,$@
DEVICE := $(OUT)/lib/libcudart_static.so

all: $(OUT)/bin/nvcc $(DEVICE) $(OUT)/lib/libhosts.so

$(OUT)/bin/nvcc: nvcc launches.pl
	mkdir -p $(@D)
	ln -sfn "$(CURDIR)/include" "$(OUT)/include"
	cp $< $@

# Shared in spite of its name, since a process has one device. Symbol versions keep PyTorch's own
# CUDA runtime from standing in for it.
$(DEVICE): runtime.cpp threads.cpp memory.cpp races.cpp device.h include/cuda_runtime.h
	mkdir -p $(@D)
	$(CXX) -std=c++17 $(FLAGS) -fno-semantic-interposition -Wl,--default-symver $(filter %.cpp,$^) -o $@

$(OUT)/lib/libhosts.so: hosts.c torch.c xla.c onnxruntime.c hosts.h $(wildcard ../../src/hosts/*/abi.h) $(DEVICE)
	$(CC) $(FLAGS) -Wno-missing-field-initializers -I ../../include -I ../../src $(filter-out %.h,$^) ../../src/base/value.c -o $@
