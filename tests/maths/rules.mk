# make maths-exhaustive   the error bound of exp on every f32, of log, sin, cos and tanh on every positive one, and of
#                         pow on 400 million pairs

.PHONY: maths-exhaustive

maths-exhaustive: $(BUILD)/unit/maths
	$(QUIET)MATHS_STRIDE=1 $<
