FOLDERS := support dsl polyhedral hls rtl sim
LIBRARIES := isl jansson libpng libjpeg
BUILD ?= build

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Werror
INCLUDES = -D_GNU_SOURCE -I. -Iinclude $(shell pkg-config --cflags $(LIBRARIES))
LDLIBS = $(shell pkg-config --libs $(LIBRARIES)) -lm -ldl

OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(FOLDERS:=/*.c)))
CLI_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard cli/*.c))

$(BUILD)/sluice: $(CLI_OBJECTS) $(OBJECTS)
	$(CC) $(CFLAGS) -rdynamic $^ $(LDLIBS) -o $@

$(BUILD)/libsluice.a: $(OBJECTS)
	rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) -std=c11 -ffp-contract=off $(CFLAGS) $(WARNINGS) $(INCLUDES) -MMD -MP -c $< -o $@

$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(BUILD)/libsluice.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -rdynamic $^ $(LDLIBS) -lcmocka -o $@

.SECONDARY:
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
