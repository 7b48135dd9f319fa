FOLDERS := support dsl polyhedral hls rtl sim
LIBRARIES := isl jansson libpng libjpeg
BUILD ?= build

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Werror
INCLUDES = -D_GNU_SOURCE -I. -Iinclude $(shell pkg-config --cflags $(LIBRARIES))
LDLIBS = $(shell pkg-config --libs $(LIBRARIES)) -lm -ldl

# The compiler does not see the files that EMBED takes in, so each path that a source names in quotes becomes a
# prerequisite of its object.
LIST_EMBEDDED = if grep -q EMBED $<; then grep -oE '"[a-z]+/[A-Za-z0-9_./-]*"' $< | tr -d '"' | sort -u | \
	while read -r path; do test ! -e $$path || printf '%s: %s\n%s:\n' $@ $$path $$path; done; fi

OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(FOLDERS:=/*.c)))
CLI_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard cli/*.c))
TEST_SUPPORT := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tests/support/*.c))

$(BUILD)/sluice: $(CLI_OBJECTS) $(OBJECTS)
	$(CC) $(CFLAGS) -rdynamic $^ $(LDLIBS) -o $@

$(BUILD)/libsluice.a: $(OBJECTS)
	rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) -std=c11 -ffp-contract=off $(CFLAGS) $(WARNINGS) $(INCLUDES) -MMD -MP -c $< -o $@
	@$(LIST_EMBEDDED) >> $(@:.o=.d)

$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(BUILD)/libtests.a $(BUILD)/libsluice.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -rdynamic $^ $(LDLIBS) -lcmocka -o $@

$(BUILD)/libtests.a: $(TEST_SUPPORT)
	rm -f $@ && $(AR) rcs $@ $^

.SECONDARY:
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
