# make fuzz-halide   exports drawn kernels to Halide, and imports them again; HALIDE_SEEDS='FIRST COUNT' chooses them

.PHONY: fuzz-halide

HALIDE_SEEDS ?= 1 60

fuzz-halide: $(BUILD)/sluice | packages
	$(QUIET)SLUICE_BUILD=$(BUILD) PYTHONPATH="$(HELPERS)" $(PYTHON) tests/frontends/round_trip.py $(HALIDE_SEEDS)

FORMATTED += $(wildcard frontends/halide/*pp targets/halide/*pp tests/frontends/halide/*.cpp)
