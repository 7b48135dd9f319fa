# make fuzz-readers   libFuzzer on the readers of text and files, under ASan and UBSan: READERS='npy shim' SECONDS=60
#                     What it learns stays in build/readers/<reader>.corpus, and what it finds beside that.

READERS ?= notation schedule npy shim
SECONDS ?= 60
READER_BUILD := $(BUILD)/readers
READER_FLAGS := $(SANITIZERS) -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION

reader_objects = $(patsubst %.c,$(READER_BUILD)/obj/%.o,$(wildcard $(1)))

.PHONY: fuzz-readers

fuzz-readers: $(addprefix fuzz-reader-,$(READERS))

fuzz-reader-%: $(READER_BUILD)/%.fuzzer
	@mkdir -p $(READER_BUILD)/$*.corpus && echo "fuzz $*"
	$(QUIET)$< -max_total_time=$(SECONDS) -timeout=10 -max_len=4096 -dict=tests/fuzz/readers/$*.dict \
		-artifact_prefix=$(READER_BUILD)/$*- $(READER_BUILD)/$*.corpus $(wildcard tests/fuzz/readers/seeds/$*) \
		2> $(READER_BUILD)/$*.log || { tail -n 60 $(READER_BUILD)/$*.log; exit 1; }
	@tail -n 1 $(READER_BUILD)/$*.log

$(READER_BUILD)/obj/%.o: %.c | packages
	@mkdir -p $(@D) && echo "cc $< for fuzzing"
	$(QUIET)clang $(LANGUAGE) $(READER_FLAGS) -fsanitize=fuzzer-no-link -MMD -MP -c $< -o $@

$(READER_BUILD)/npy.fuzzer: $(call reader_objects,sim/data/npy.c sim/data/arrays.c sim/data/data.c)
$(READER_BUILD)/shim.fuzzer: $(call reader_objects,autotune/shim/*.c)

# What a reader names but does not run comes from the ordinary library.
$(READER_BUILD)/%.fuzzer: $(READER_BUILD)/obj/tests/fuzz/readers/%.o $(call reader_objects,support/*.c dsl/*/*.c) | $(BUILD)/libsluice.a
	$(QUIET)clang $(READER_FLAGS) -fsanitize=fuzzer $^ $| $(LDLIBS) -o $@

-include $(shell find $(READER_BUILD)/obj -name '*.d' 2>/dev/null)
