.PHONY: fuzz-pipelines

# Many more random pipelines than `make test` has time for: in the C simulator, then in lint, Yosys and Icarus.
fuzz-pipelines: $(BUILD)/unit/pipeline $(BUILD)/unit/verilog
	$(BUILD)/unit/pipeline 50000
	$(BUILD)/unit/verilog 300
