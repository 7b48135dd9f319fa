# make fuzz             random kernels, in hardware against the interpreter: SEED=1 COUNT=100 JOBS=2 TILED=1, and
#                       FUZZ='--shrink 100' for what else `python3 tests/fuzz --help` lists
# make fuzz-operators   the operators' unit tests, on a hundred times as many operands

SEED ?= 1
COUNT ?= 100

.PHONY: fuzz fuzz-operators

fuzz: $(BUILD)/sluice
	$(QUIET)$(PYTHON) tests/fuzz --sluice $< -o $(BUILD)/fuzz --seed $(SEED) --count $(COUNT) --jobs $(JOBS) \
		$(if $(TILED),--tiled) $(FUZZ)

fuzz-operators: $(BUILD)/unit/integer_operators $(BUILD)/unit/float_operators
	$(QUIET)for program in $^; do OPERATOR_SCALE=100 $$program || exit; done
