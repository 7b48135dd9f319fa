# make fuzz-operators   the operators' unit tests, on a hundred times as many operands

.PHONY: fuzz-operators

fuzz-operators: $(BUILD)/unit/integer_operators $(BUILD)/unit/float_operators
	$(QUIET)for program in $^; do OPERATOR_SCALE=100 $$program || exit; done

# Prints an operator by itself, for bench/sections/floats.py.
$(BUILD)/float_operator: $(BUILD)/obj/bench/float_operator.o $(BUILD)/libsluice.a
	@echo "link $@"
	$(QUIET)$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LDLIBS) -o $@

bench: $(BUILD)/float_operator
lint: $(BUILD)/tidy/bench/float_operator.ok
FORMATTED += bench/float_operator.c
