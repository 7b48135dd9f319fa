# make bench-resnet   ResNet-50 in int8, whole, in Verilator; it fetches the weights, and takes ten minutes of processor time

RESNET_VENV := $(BUILD)/resnet/venv

.PHONY: bench-resnet

$(RESNET_VENV)/ready: bench/resnet/requirements.txt | packages
	$(PYTHON) -m venv $(RESNET_VENV)
	$(RESNET_VENV)/bin/pip install --quiet --requirement $< && touch $@

bench-resnet: $(BUILD)/sluice $(RESNET_VENV)/ready
	$(QUIET)SLUICE_BUILD=$(BUILD) PYTHONPATH="$(HELPERS)" $(RESNET_VENV)/bin/python -m bench.resnet $(BUILD)/resnet
