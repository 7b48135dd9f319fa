# make partners        generated ports against cocotbext-axi's bus models, and the core file in FuseSoC (from PyPI)
# make netlists        designs after synthesis for iCE40 and 7-series parts, under their own testbenches
# make current-tools   simulation and synthesis with the newest Verilator and Yosys, and the build with the newest
#                      libxml2 (from conda-forge, by micromamba, which must be on the PATH)

PARTNERS_VENV := $(BUILD)/partners-venv
CURRENT_TOOLS := $(abspath $(BUILD))/current-tools

.PHONY: partners netlists current-tools

$(PARTNERS_VENV)/ready: tests/verification/requirements.txt | packages
	$(PYTHON) -m venv --system-site-packages $(PARTNERS_VENV)
	$(PARTNERS_VENV)/bin/pip install --quiet --requirement $< && touch $@

$(CURRENT_TOOLS)/ready:
	@command -v micromamba >/dev/null || { echo "error: make current-tools needs micromamba on the PATH" >&2; exit 1; }
	rm -rf $(CURRENT_TOOLS)
	micromamba create --yes --quiet --prefix $(CURRENT_TOOLS) --override-channels --channel conda-forge \
		verilator yosys libxml2-devel && touch $@

partners: $(BUILD)/sluice $(PARTNERS_VENV)/ready
	$(QUIET)SLUICE_BUILD=$(BUILD) $(PARTNERS_VENV)/bin/python -m pytest tests/verification/partners.py $(TESTS)

netlists: $(BUILD)/sluice
	$(QUIET)SLUICE_BUILD=$(BUILD) $(PYTHON) -m pytest tests/verification/netlists.py $(TESTS)

current-tools: $(BUILD)/sluice $(CURRENT_TOOLS)/ready
	$(QUIET)$(CC) -I$(CURRENT_TOOLS)/include/libxml2 -idirafter $(CURRENT_TOOLS)/include $(LANGUAGE) $(WARNINGS) -Werror -fsyntax-only autotune/shim/xml.c
	$(QUIET)SLUICE_BUILD=$(BUILD) CURRENT_TOOLS=$(CURRENT_TOOLS) $(PYTHON) -m pytest tests/verification/current_tools.py $(TESTS)
