<?xml version="1.0" encoding="UTF-8"?>
<!-- PicoRV32 as RV32IM (BARREL_SHIFTER, ENABLE_FAST_MUL, ENABLE_DIV), on 4 MiB with no wait states.

     The core does one instruction at a time, so each pitch is its latency. Those of plain instructions are from its
     manual; a branch takes 3 clocks, or 5 if it is taken. It has no select.
     The multiplier and libgcc's routines were measured in Verilator, by bench/picorv32/latencies.py.
     The frequency is an example. -->
<Shim xmlns="http://www.multicore-association.org/2017/SHIM2.0/" name="PicoRV32" shimVersion="2.0">
  <SystemConfiguration xmlns="">
    <ComponentSet name="system" id="system">
      <MasterComponent name="picorv32" id="core" masterType="PU" arch="RV32IM" operatingPointRef="clocks">
        <CommonInstructionSet name="LLVM">
          <FunctionalUnitSet>
          <FunctionalUnit name="core">
            <Instruction operation="add" inputBitWidth="32" outputBitWidth="32">
              <Performance><Pitch typical="3"/><Latency typical="3"/></Performance>
            </Instruction>
            <Instruction operation="sub" inputBitWidth="32" outputBitWidth="32">
              <Performance><Pitch typical="3"/><Latency typical="3"/></Performance>
            </Instruction>
            <Instruction operation="and" inputBitWidth="32" outputBitWidth="32">
              <Performance><Pitch typical="3"/><Latency typical="3"/></Performance>
            </Instruction>
            <Instruction operation="or" inputBitWidth="32" outputBitWidth="32">
              <Performance><Pitch typical="3"/><Latency typical="3"/></Performance>
            </Instruction>
            <Instruction operation="xor" inputBitWidth="32" outputBitWidth="32">
              <Performance><Pitch typical="3"/><Latency typical="3"/></Performance>
            </Instruction>
            <Instruction operation="shl" inputBitWidth="32" outputBitWidth="32">
              <Performance><Pitch typical="3"/><Latency typical="3"/></Performance>
            </Instruction>
            <Instruction operation="lshr" inputBitWidth="32" outputBitWidth="32">
              <Performance><Pitch typical="3"/><Latency typical="3"/></Performance>
            </Instruction>
            <Instruction operation="ashr" inputBitWidth="32" outputBitWidth="32">
              <Performance><Pitch typical="3"/><Latency typical="3"/></Performance>
            </Instruction>
            <Instruction operation="icmp" inputBitWidth="32" outputBitWidth="32">
              <Performance><Pitch typical="3"/><Latency typical="3"/></Performance>
            </Instruction>
            <Instruction operation="getelementptr" inputBitWidth="32" outputBitWidth="32">
              <Performance><Pitch typical="3"/><Latency typical="3"/></Performance>
            </Instruction>
            <Instruction operation="mul" inputBitWidth="32" outputBitWidth="32">
              <Performance><Pitch typical="6"/><Latency typical="6"/></Performance>
            </Instruction>
            <Instruction operation="udiv" inputBitWidth="32" outputBitWidth="32">
              <Performance><Pitch typical="40"/><Latency typical="40"/></Performance>
            </Instruction>
            <Instruction operation="sdiv" inputBitWidth="32" outputBitWidth="32">
              <Performance><Pitch typical="40"/><Latency typical="40"/></Performance>
            </Instruction>
            <Instruction operation="urem" inputBitWidth="32" outputBitWidth="32">
              <Performance><Pitch typical="40"/><Latency typical="40"/></Performance>
            </Instruction>
            <Instruction operation="srem" inputBitWidth="32" outputBitWidth="32">
              <Performance><Pitch typical="40"/><Latency typical="40"/></Performance>
            </Instruction>
            <Instruction operation="load" inputBitWidth="32" outputBitWidth="32">
              <Performance><Pitch typical="5"/><Latency typical="5"/></Performance>
            </Instruction>
            <Instruction operation="store" inputBitWidth="32" outputBitWidth="32">
              <Performance><Pitch typical="5"/><Latency typical="5"/></Performance>
            </Instruction>
            <Instruction operation="br" inputBitWidth="32" outputBitWidth="32">
              <Performance><Pitch best="3" typical="5" worst="5"/><Latency best="3" typical="5" worst="5"/></Performance>
            </Instruction>
            <Instruction operation="call" inputBitWidth="32" outputBitWidth="32">
              <Performance><Pitch typical="9"/><Latency typical="9"/></Performance>
            </Instruction>
            <Instruction operation="ret" inputBitWidth="32" outputBitWidth="32">
              <Performance><Pitch typical="6"/><Latency typical="6"/></Performance>
            </Instruction>
            <CustomInstruction name="branch">
              <Performance><Pitch best="3" typical="5" worst="5"/><Latency best="3" typical="5" worst="5"/></Performance>
              <InstructionOperation operation="icmp"/><InstructionOperation operation="br"/>
            </CustomInstruction>
          </FunctionalUnit>
          <FunctionalUnit name="libgcc">
            <Instruction operation="fadd" inputBitWidth="32" outputBitWidth="32" isEmulated="true">
              <Performance><Pitch best="196" typical="255" worst="341"/><Latency best="196" typical="255" worst="341"/></Performance>
            </Instruction>
            <Instruction operation="fadd" inputBitWidth="64" outputBitWidth="64" isEmulated="true">
              <Performance><Pitch best="263" typical="336" worst="443"/><Latency best="263" typical="336" worst="443"/></Performance>
            </Instruction>
            <Instruction operation="fsub" inputBitWidth="32" outputBitWidth="32" isEmulated="true">
              <Performance><Pitch best="207" typical="269" worst="349"/><Latency best="207" typical="269" worst="349"/></Performance>
            </Instruction>
            <Instruction operation="fsub" inputBitWidth="64" outputBitWidth="64" isEmulated="true">
              <Performance><Pitch best="274" typical="352" worst="451"/><Latency best="274" typical="352" worst="451"/></Performance>
            </Instruction>
            <Instruction operation="fmul" inputBitWidth="32" outputBitWidth="32" isEmulated="true">
              <Performance><Pitch best="379" typical="379" worst="380"/><Latency best="379" typical="379" worst="380"/></Performance>
            </Instruction>
            <Instruction operation="fmul" inputBitWidth="64" outputBitWidth="64" isEmulated="true">
              <Performance><Pitch best="699" typical="703" worst="710"/><Latency best="699" typical="703" worst="710"/></Performance>
            </Instruction>
            <Instruction operation="fdiv" inputBitWidth="32" outputBitWidth="32" isEmulated="true">
              <Performance><Pitch best="499" typical="508" worst="534"/><Latency best="499" typical="508" worst="534"/></Performance>
            </Instruction>
            <Instruction operation="fdiv" inputBitWidth="64" outputBitWidth="64" isEmulated="true">
              <Performance><Pitch best="999" typical="1019" worst="1061"/><Latency best="999" typical="1019" worst="1061"/></Performance>
            </Instruction>
            <Instruction operation="fcmp" inputBitWidth="32" outputBitWidth="1" isEmulated="true">
              <Performance><Pitch best="80" typical="84" worst="97"/><Latency best="80" typical="84" worst="97"/></Performance>
            </Instruction>
            <Instruction operation="fcmp" inputBitWidth="64" outputBitWidth="1" isEmulated="true">
              <Performance><Pitch best="89" typical="92" worst="102"/><Latency best="89" typical="92" worst="102"/></Performance>
            </Instruction>
            <Instruction operation="fptosi" inputBitWidth="32" outputBitWidth="32" isEmulated="true">
              <Performance><Pitch best="75" typical="75" worst="76"/><Latency best="75" typical="75" worst="76"/></Performance>
            </Instruction>
            <Instruction operation="fptosi" inputBitWidth="64" outputBitWidth="32" isEmulated="true">
              <Performance><Pitch best="81" typical="81" worst="82"/><Latency best="81" typical="81" worst="82"/></Performance>
            </Instruction>
            <Instruction operation="fptoui" inputBitWidth="32" outputBitWidth="32" isEmulated="true">
              <Performance><Pitch typical="74"/><Latency typical="74"/></Performance>
            </Instruction>
            <Instruction operation="fptoui" inputBitWidth="64" outputBitWidth="32" isEmulated="true">
              <Performance><Pitch typical="83"/><Latency typical="83"/></Performance>
            </Instruction>
            <Instruction operation="sitofp" inputBitWidth="32" outputBitWidth="32" isEmulated="true">
              <Performance><Pitch typical="161"/><Latency typical="161"/></Performance>
            </Instruction>
            <Instruction operation="uitofp" inputBitWidth="32" outputBitWidth="32" isEmulated="true">
              <Performance><Pitch typical="133"/><Latency typical="133"/></Performance>
            </Instruction>
            <Instruction operation="fpext" inputBitWidth="32" outputBitWidth="64" isEmulated="true">
              <Performance><Pitch typical="108"/><Latency typical="108"/></Performance>
            </Instruction>
            <Instruction operation="fptrunc" inputBitWidth="64" outputBitWidth="32" isEmulated="true">
              <Performance><Pitch typical="135"/><Latency typical="135"/></Performance>
            </Instruction>
            <Instruction operation="sdiv" inputBitWidth="64" outputBitWidth="64" isEmulated="true">
              <Performance><Pitch best="343" typical="361" worst="369"/><Latency best="343" typical="361" worst="369"/></Performance>
            </Instruction>
            <Instruction operation="udiv" inputBitWidth="64" outputBitWidth="64" isEmulated="true">
              <Performance><Pitch typical="322"/><Latency typical="322"/></Performance>
            </Instruction>
            <Instruction operation="srem" inputBitWidth="64" outputBitWidth="64" isEmulated="true">
              <Performance><Pitch best="331" typical="347" worst="364"/><Latency best="331" typical="347" worst="364"/></Performance>
            </Instruction>
            <Instruction operation="urem" inputBitWidth="64" outputBitWidth="64" isEmulated="true">
              <Performance><Pitch typical="310"/><Latency typical="310"/></Performance>
            </Instruction>
          </FunctionalUnit>
          </FunctionalUnitSet>
        </CommonInstructionSet>
        <AccessTypeSet>
          <AccessType name="word" id="word" rwType="RWX" accessByteSize="4"/>
        </AccessTypeSet>
      </MasterComponent>
      <SlaveComponent name="memory" id="memory" size="4" sizeUnit="MiB" rwType="RWX"/>
    </ComponentSet>
    <AddressSpaceSet>
      <AddressSpace name="bus" id="bus">
        <SubSpace name="all" id="all" start="0" end="4194303">
          <MasterSlaveBindingSet>
            <MasterSlaveBinding slaveComponentRef="memory">
              <Accessor masterComponentRef="core">
                <PerformanceSet>
                  <Performance accessTypeRef="word"><Pitch typical="5"/><Latency typical="5"/></Performance>
                </PerformanceSet>
              </Accessor>
            </MasterSlaveBinding>
          </MasterSlaveBindingSet>
        </SubSpace>
      </AddressSpace>
    </AddressSpaceSet>
    <FrequencyVoltageSet>
      <FrequencyDomain name="clock" id="clock"/>
      <OperatingPointSet name="clocks" id="clocks">
        <OperatingPoint name="usual" frequency="100" frequencyUnit="MHz"/>
      </OperatingPointSet>
    </FrequencyVoltageSet>
  </SystemConfiguration>
</Shim>
