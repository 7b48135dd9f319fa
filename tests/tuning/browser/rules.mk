.PHONY: test-browser
test-browser: $(BUILD)/sluice | packages
	$(QUIET)SLUICE_BUILD=$(BUILD) $(PYTHON) -m pytest tests/tuning/browser/in_chromium.py
