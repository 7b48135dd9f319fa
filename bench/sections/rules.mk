# make nextpnr-ecp5   the ECP5's placer, which Debian lacks, under build/ecp5/bin; `make bench` finds it there

.PHONY: nextpnr-ecp5

nextpnr-ecp5: $(BUILD)/ecp5/ready

$(BUILD)/ecp5/ready: bench/sections/requirements.txt | packages
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --requirement $< && touch $@

ifneq ($(filter ecp5,$(or $(SECTIONS),ecp5)),)
bench: nextpnr-ecp5
endif
bench: export PATH := $(PATH):$(abspath $(BUILD))/ecp5/bin
