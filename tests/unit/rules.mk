# make maths-exhaustive   the error bound of exp on every f32, of log, sin, cos and tanh on every positive one, and of
#                         pow on 400 million pairs

.PHONY: maths-exhaustive

maths-exhaustive: $(BUILD)/unit/dsl/maths
	$(QUIET)MATHS_STRIDE=1 $<

# make fuzz-operators   the operators' unit tests, on a hundred times as many operands

.PHONY: fuzz-operators

fuzz-operators: $(addprefix $(BUILD)/unit/hls/,integer_operators float_operators float_formats) | $(BUILD)/sluice
	$(QUIET)for program in $^; do OPERATOR_SCALE=100 $$program || exit; done
	$(QUIET)OPERATOR_SCALE=100 SLUICE_BUILD=$(BUILD) $(PYTHON) -m pytest -n $(JOBS) tests/formats -k mpfr

# Prints an operator by itself, for bench/sections/floats.py.
$(BUILD)/float_operator: $(BUILD)/obj/bench/float_operator.o $(BUILD)/libsluice.a
	@echo "link $@"
	$(QUIET)$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LDLIBS) -o $@

bench: $(BUILD)/float_operator
lint: $(BUILD)/tidy/bench/float_operator.ok
FORMATTED += bench/float_operator.c

.PHONY: fuzz-pipelines

# Many more random pipelines than `make test` has time for: in the C simulator, then in lint, Yosys and Icarus.
fuzz-pipelines: $(BUILD)/unit/hls/pipeliner $(BUILD)/unit/rtl/verilog
	$(BUILD)/unit/hls/pipeliner 50000
	$(BUILD)/unit/rtl/verilog 300
