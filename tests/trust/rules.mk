# make partners        generated ports against cocotbext-axi's bus models, and the core file in FuseSoC (from PyPI)
# make netlists        designs after synthesis for iCE40 and 7-series parts, under their own testbenches
# make current-tools   generated code in the newest Verilator and Yosys (from conda-forge, by micromamba)

PARTNERS_VENV := $(BUILD)/partners-venv
CURRENT_TOOLS := $(abspath $(BUILD))/current-tools

.PHONY: partners netlists current-tools

$(PARTNERS_VENV)/ready: tests/trust/requirements.txt | packages
	$(PYTHON) -m venv --system-site-packages $(PARTNERS_VENV)
	$(PARTNERS_VENV)/bin/pip install --quiet --requirement $< && touch $@

$(CURRENT_TOOLS)/bin/yosys:
	micromamba create --yes --quiet --prefix $(CURRENT_TOOLS) --channel conda-forge verilator yosys

partners: $(BUILD)/sluice $(PARTNERS_VENV)/ready
	$(QUIET)SLUICE_BUILD=$(BUILD) $(PARTNERS_VENV)/bin/python -m pytest tests/trust/partners.py $(TESTS)

netlists: $(BUILD)/sluice
	$(QUIET)SLUICE_BUILD=$(BUILD) $(PYTHON) -m pytest tests/trust/netlists.py $(TESTS)

current-tools: $(BUILD)/sluice $(CURRENT_TOOLS)/bin/yosys
	$(QUIET)SLUICE_BUILD=$(BUILD) CURRENT_TOOLS=$(CURRENT_TOOLS) $(PYTHON) -m pytest tests/trust/current_tools.py $(TESTS)
