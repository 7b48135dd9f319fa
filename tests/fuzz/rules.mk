# make fuzz   random kernels, in hardware against the interpreter: SEED=1 COUNT=100 JOBS=2 TILED=1 NESTS=1, and
#             FUZZ='--shrink 100' for what else `python3 tests/fuzz --help` lists
# make fuzz-costs   kernels that are written in several ways, which must cost about the same: SEED=1 COUNT=100

SEED ?= 1
COUNT ?= 100

.PHONY: fuzz fuzz-costs

fuzz: $(BUILD)/sluice
	$(QUIET)$(PYTHON) tests/fuzz --sluice $< -o $(BUILD)/fuzz --seed $(SEED) --count $(COUNT) --jobs $(JOBS) \
		$(if $(TILED),--tiled) $(if $(NESTS),--nests) $(FUZZ)

fuzz-costs: $(BUILD)/sluice
	$(QUIET)$(PYTHON) tests/fuzz/costs.py --sluice $< -o $(BUILD)/fuzz --seed $(SEED) --count $(COUNT) $(FUZZ)
