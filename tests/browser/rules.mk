.PHONY: test-browser
test-browser: $(BUILD)/sluice | packages
	$(QUIET)SLUICE_BUILD=$(BUILD) $(PYTHON) -m pytest tests/browser/in_chromium.py
