"""A built design under Icarus, driven a clock at a time through its pins alone. It shares no code with `sluice run`."""

import json
import random
import re
import subprocess
import weakref
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from command import Word, call, sluice, write_kernel

OUT = Path("sluice-out")
CONTROL, INTERRUPT_MASTER, INTERRUPT_ENABLE, INTERRUPT_STATUS, HOLD, FRAMES, ERRORS = range(0, 0x1C, 4)
START, AUTO_RESTART = 1, 128


class Beat(NamedTuple):
    data: int
    first: bool
    last: bool


def beats_of(port: dict[str, Any], frame: np.ndarray) -> list[Beat]:
    """A frame as the beats of a stream port of the interface file."""
    bits, step = port["element_bits"], port["channels"] * port["pixels_per_beat"]
    row_dims = 1 + (port["channels"] > 1)
    frame = np.asarray(frame)
    frame = frame.view(f"u{frame.itemsize}") if frame.dtype.kind == "f" else frame
    rows = frame.reshape(-1, int(np.prod(frame.shape[-row_dims:]))).tolist()
    beats: list[Beat] = []
    for number, row in enumerate(rows):
        for at in range(0, len(row), step):
            data = sum((value % (1 << bits)) << bits * i for i, value in enumerate(row[at : at + step]))
            may_end = not port.get("packet") or number == len(rows) - 1
            beats.append(Beat(data, not beats, may_end and at + step >= len(row)))
    return beats


def bench_text(top: str, pins: dict[str, dict[str, int]]) -> str:
    """Reads the inputs for each clock, and prints the outputs as they are before its edge."""
    lines = [f"reg [{bits - 1}:0] {name};" for name, bits in pins["input"].items()]
    lines += [f"wire [{bits - 1}:0] {name};" for name, bits in pins["output"].items()]
    joined = ", ".join(f".{name}({name})" for name in ["aclk", *pins["input"], *pins["output"]])
    return f"""module pins; reg aclk = 0; {" ".join(lines)}
        \\{top} dut({joined});
        initial while ($fscanf(32'h80000000, "{" %h" * len(pins["input"])}", {", ".join(pins["input"])}) > 0) begin
            #1 $display("{" %h" * len(pins["output"])}", {", ".join(pins["output"])}); $fflush;
            aclk = 1; #1 aclk = 0;
        end
    endmodule"""


class Rig:
    """Streams idle on a share `pauses` of the clocks. Idle data is X, and an X on an output that matters fails."""

    def __init__(self, interface: dict[str, Any], pauses: float = 0) -> None:
        self.interface = interface
        verilog = OUT / f"{interface['kernel']}.v"
        pins: dict[str, dict[str, int]] = {"input": {}, "output": {}}
        header = verilog.read_text().split("\n);")[0]
        for direction, high, name in re.findall(r"(input|output) wire (?:\[(\d+):0\] )?(\w+)", header):
            pins[direction][name] = int(high or 0) + 1
        del pins["input"]["aclk"]
        Path("pins.v").write_text(bench_text(interface["kernel"], pins))
        call("iverilog", "-g2005", "-s", "pins", "-o", "pins.vvp", "pins.v", verilog)
        self.process = subprocess.Popen(["vvp", "-n", "pins.vvp"], stdin=-1, stdout=-1, text=True)
        weakref.finalize(self, self.process.communicate)  # the bench ends with its input
        self.inputs: dict[str, int | None] = dict.fromkeys(pins["input"], 0)
        self.outputs = dict.fromkeys(pins["output"], "x")
        self.streams = {port["name"]: port for port in interface["ports"] if port["protocol"] == "axi4-stream"}
        self.queues: dict[str, deque[Beat]] = {name: deque() for name in self.streams}
        self.named = {item["name"]: item for item in interface["registers"] + interface["arrays"]}
        self.memory = Memory(self) if "m_axi_rdata" in self.inputs else None
        self.random = random.Random(1)
        self.pauses = pauses
        self.clock = self.refusals = self.frame_errors = 0
        self.reset()

    def __getitem__(self, pin: str) -> int:
        assert re.fullmatch("[0-9a-f]+", self.outputs[pin]), f"{pin} is {self.outputs[pin]} at clock {self.clock}"
        return int(self.outputs[pin], 16)

    def edge(self) -> None:
        assert self.process.stdin
        assert self.process.stdout
        line = " ".join("x" if value is None else f"{value:x}" for value in self.inputs.values())
        print(line, file=self.process.stdin, flush=True)
        self.outputs = dict(zip(self.outputs, self.process.stdout.readline().split(), strict=True))
        self.clock += 1

    def reset(self) -> None:
        for pin in self.inputs:
            self.inputs[pin] = int(pin == "wait_for_start")
        for _ in range(4):
            self.edge()
        self.inputs["aresetn"] = 1
        for queue in self.queues.values():
            queue.clear()

    def is_busy(self) -> bool:
        return self.random.random() >= self.pauses

    def offer(self, prefix: str, queue: deque[Beat]) -> None:
        if not self.inputs[f"{prefix}_tvalid"]:
            beat = queue[0] if queue and self.is_busy() else None
            self.inputs[f"{prefix}_tvalid"] = int(beat is not None)
            for pin, value in zip(["tdata", "tuser", "tlast"], beat or [None] * 3, strict=True):
                self.inputs[f"{prefix}_{pin}"] = value

    def transfer(self, port: dict[str, Any], queue: deque[Beat]) -> None:
        prefix = port["prefix"]
        if port["direction"] == "output":
            if self[f"{prefix}_tvalid"] and self.inputs[f"{prefix}_tready"]:
                queue.append(
                    Beat(self[f"{prefix}_tdata"], bool(self[f"{prefix}_tuser"]), bool(self[f"{prefix}_tlast"]))
                )
        elif self[f"{prefix}_tready"] and self.inputs[f"{prefix}_tvalid"]:
            queue.popleft()
            self.inputs[f"{prefix}_tvalid"] = 0
        elif self.inputs[f"{prefix}_tvalid"]:
            self.refusals += 1

    def tick(self, clocks: int = 1) -> None:
        for _ in range(clocks):
            for name, port in self.streams.items():
                if port["direction"] == "input":
                    self.offer(port["prefix"], self.queues[name])
                else:
                    self.inputs[f"{port['prefix']}_tready"] = int(self.is_busy())
            if self.memory:
                self.memory.offer()
            self.edge()
            for name, port in self.streams.items():
                self.transfer(port, self.queues[name])
            if self.memory:
                self.memory.transfer()
            self.frame_errors += "frame_error" in self.outputs and self["frame_error"]

    def until(self, condition: Callable[[], object], patience: int = 20000) -> None:
        deadline = self.clock + patience
        while not condition():
            assert self.clock < deadline, "the design hangs"
            self.tick()

    # ---- Streams ----

    def send(self, name: str, *frames: np.ndarray) -> None:
        for frame in frames:
            self.queues[name].extend(beats_of(self.streams[name], frame))

    def receive(self, name: str, count: int) -> list[Beat]:
        self.until(lambda: len(self.queues[name]) >= count)
        return [self.queues[name].popleft() for _ in range(count)]

    def expect(self, name: str, *frames: np.ndarray) -> None:
        for frame in frames:
            wanted = beats_of(self.streams[name], frame)
            assert self.receive(name, len(wanted)) == wanted

    def expect_silence(self) -> None:
        self.tick(100)
        assert not any(self.queues.values())

    # ---- Registers, by offset or by name ----

    def offset(self, register: int | str) -> int:
        return int(self.named[register]["offset"]) if isinstance(register, str) else register

    def access(self, request: dict[str, int], ready: str, answer: str) -> None:
        self.inputs.update({f"s_axil_{pin}": value for pin, value in request.items()})
        self.tick()
        self.until(lambda: self[f"s_axil_{ready}"])
        self.inputs.update({f"s_axil_{pin}": 0 if pin.endswith("valid") else None for pin in request})
        self.inputs[f"s_axil_{answer}ready"] = 1
        self.until(lambda: self[f"s_axil_{answer}valid"])

    def write(self, register: int | str, value: int, strobes: int = 15) -> None:
        request = {"awaddr": self.offset(register), "wdata": value % 2**32, "wstrb": strobes}
        self.access(request | {"awvalid": 1, "wvalid": 1}, "awready", "b")

    def read(self, register: int | str) -> int:
        self.access({"araddr": self.offset(register), "arvalid": 1}, "arready", "r")
        return self["s_axil_rdata"]

    def load(self, name: str, values: Iterable[int], start: int = 0) -> None:
        size = self.named[name]["element_bytes"]
        for index, value in enumerate(values, start):
            for byte in range(0, size, 4):
                self.write(self.offset(name) + size * index + byte, int(value) >> 8 * byte)

    def fetch(self, name: str) -> list[int]:
        size = self.named[name]["element_bytes"]
        places = range(self.offset(name), self.offset(name) + size * self.named[name]["elements"], size)
        return [sum(self.read(at + byte) << 8 * byte for byte in range(0, size, 4)) for at in places]

    def await_frames(self, count: int) -> None:
        self.until(lambda: self.read(FRAMES) >= count)


class Memory:
    """An AXI4 slave of 64 KiB, full of junk. A write reaches it only with its answer."""

    LATENCY = 20

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self.word = next(port["data_bits"] for port in rig.interface["ports"] if port["protocol"] == "axi4") // 8
        self.bytes = np.random.default_rng(2).integers(0, 256, 1 << 16, np.uint8)
        self.reads: deque[tuple[int, int, bool]] = deque()  # when, data, last
        self.addresses: deque[int] = deque()
        self.bursts: deque[list[tuple[int, int]]] = deque([[]])
        self.due: deque[int] = deque()

    def offer(self) -> None:
        rig, pins = self.rig, self.rig.inputs
        for channel in ["ar", "aw", "w"]:
            pins[f"m_axi_{channel}ready"] = int(rig.is_busy())
        if not pins["m_axi_rvalid"] and self.reads and self.reads[0][0] <= rig.clock and rig.is_busy():
            _, pins["m_axi_rdata"], pins["m_axi_rlast"] = self.reads.popleft()
            pins["m_axi_rvalid"] = 1
        if not pins["m_axi_bvalid"] and self.addresses and self.due and self.due[0] <= rig.clock:
            self.due.popleft()
            address = self.addresses.popleft()
            for beat, (data, strobes) in enumerate(self.bursts.popleft()):
                for byte in range(self.word):
                    if strobes >> byte & 1:
                        self.bytes[address + beat * self.word + byte] = data >> 8 * byte & 255
            pins["m_axi_bvalid"] = 1

    def transfer(self) -> None:
        rig, pins = self.rig, self.rig.inputs
        for channel in "rb":
            if rig[f"m_axi_{channel}ready"]:
                pins[f"m_axi_{channel}valid"] = 0
        if rig["m_axi_arvalid"] and pins["m_axi_arready"]:
            for beat in range(rig["m_axi_arlen"] + 1):
                at = rig["m_axi_araddr"] + beat * self.word
                data = int.from_bytes(self.bytes[at : at + self.word].tobytes(), "little")
                self.reads.append((rig.clock + self.LATENCY, data, beat == rig["m_axi_arlen"]))
        if rig["m_axi_awvalid"] and pins["m_axi_awready"]:
            self.addresses.append(rig["m_axi_awaddr"])
        if rig["m_axi_wvalid"] and pins["m_axi_wready"]:
            self.bursts[-1].append((rig["m_axi_wdata"], rig["m_axi_wstrb"]))
            if rig["m_axi_wlast"]:
                self.bursts.append([])
                self.due.append(rig.clock + self.LATENCY)


def build(body: str, *words: Word, name: str = "part") -> dict[str, Any]:
    """Builds and lints a kernel, and returns its interface."""
    sluice("build", write_kernel(body, name), "--verify", *words)
    call("verilator", "--lint-only", "-Wall", "-Wno-DECLFILENAME", OUT / f"{name}.v")
    interface: dict[str, Any] = json.loads((OUT / f"{name}.json").read_text())
    return interface


def rig_for(body: str, *words: Word, pauses: float = 0.3) -> Rig:
    return Rig(build(body, *words), pauses)
