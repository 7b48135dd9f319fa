# make maths-exhaustive   the error bound of exp, log, sin, cos and tanh on every f32, and of pow on 400 million pairs

.PHONY: maths-exhaustive

maths-exhaustive: $(BUILD)/unit/maths
	$(QUIET)MATHS_STRIDE=1 $<
