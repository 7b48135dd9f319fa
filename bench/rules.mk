# make compare BASE=COMMIT   whether the designs are as that commit built them; COMPARE=--help lists further options

.PHONY: compare

BASE ?= HEAD
BASE_FOLDER = $(BUILD)/base/$(shell git rev-parse --short $(BASE))

compare: $(BUILD)/sluice | packages
	$(QUIET)test -d $(BASE_FOLDER) || { mkdir -p $(BASE_FOLDER) && git archive $(BASE) | tar -x -C $(BASE_FOLDER); }
	$(QUIET)$(MAKE) -C $(BASE_FOLDER) BUILD=build build/sluice
	$(QUIET)SLUICE_BUILD=$(BUILD) PYTHONPATH="$(HELPERS)" $(PYTHON) -m bench.compare $(BASE_FOLDER)/build/sluice $(COMPARE)
