# PicoRV32 in Verilator, for the benchmark's section `shim`, which asks for it. Its Verilog comes from PyPI.

PICORV32 := $(BUILD)/picorv32

$(PICORV32)/picorv32.v: bench/picorv32/requirements.txt | packages
	$(PYTHON) -m venv $(PICORV32)/venv
	$(PICORV32)/venv/bin/pip install --quiet --requirement $<
	cp $(PICORV32)/venv/lib/*/site-packages/pythondata_cpu_picorv32/verilog/picorv32.v $@

$(PICORV32)/Vpicorv32: $(PICORV32)/picorv32.v bench/picorv32/harness.cpp
	verilator --cc --exe --build -O3 -Wno-fatal -Wno-lint -Wno-style --top-module picorv32 --Mdir $(PICORV32) \
		-GBARREL_SHIFTER=1 -GENABLE_FAST_MUL=1 -GENABLE_DIV=1 $(abspath $^) >/dev/null
