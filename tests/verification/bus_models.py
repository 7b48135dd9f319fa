"""What runs inside Icarus for partners.py. Every channel pauses at random, and no output that matters may be X."""

# mypy: ignore-errors

import json
import logging
import os
import random
from pathlib import Path

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge
from cocotbext import axi

import answers

INTERFACE = json.loads(Path(os.environ["INTERFACE"]).read_text())
OFFSETS = {item["name"]: item["offset"] for item in INTERFACE["registers"] + INTERFACE["arrays"]}
RANDOM = np.random.default_rng(1)
TIMEOUT = {"timeout_time": 2, "timeout_unit": "ms"}

# The outputs of each channel: those that must always be known, and those that must be known while the first is 1.
CHANNELS = [
    ("m_axis_out_t", ["valid"], ["data", "last", "user"]),
    ("s_axis_in_t", ["ready"], []),
    ("s_axil_", ["rvalid", "arready"], ["rdata", "rresp"]),
    ("s_axil_", ["bvalid", "awready", "wready"], ["bresp"]),
    ("m_axi_", ["arvalid", "rready"], ["araddr", "arlen"]),
    ("m_axi_", ["awvalid", "bready"], ["awaddr", "awlen"]),
    ("m_axi_w", ["valid"], ["data", "strb", "last"]),
    ("", ["irq"], []),
    ("", ["frame_error"], []),
]


async def watch_outputs(dut):
    channels = [channel for channel in CHANNELS if hasattr(dut, channel[0] + channel[1][0])]
    while True:
        await RisingEdge(dut.aclk)
        for prefix, always, payload in channels:
            is_valid = getattr(dut, prefix + always[0]).value == 1
            for pin in always + payload if is_valid else always:
                assert getattr(dut, prefix + pin).value.is_resolvable, f"{prefix}{pin} is X"


def pause_at_random(*channels):
    for channel in channels:
        chance = random.Random(int(RANDOM.integers(1000)))
        channel.set_pause_generator(iter(lambda chance=chance: chance.random() < 0.35, None))


def attach(dut, model, bus, prefix, **options):
    partner = model(bus.from_prefix(dut, prefix), dut.aclk, dut.aresetn, reset_active_level=False, **options)
    if hasattr(partner, "write_if"):
        writes, reads = partner.write_if, partner.read_if
        pause_at_random(writes.aw_channel, writes.w_channel, writes.b_channel, reads.ar_channel, reads.r_channel)
    else:
        pause_at_random(partner)
    return partner


def streams(dut):
    """A beat counts as one of the models' bytes."""
    source = attach(dut, axi.AxiStreamSource, axi.AxiStreamBus, "s_axis_in", byte_lanes=1)
    return source, attach(dut, axi.AxiStreamSink, axi.AxiStreamBus, "m_axis_out", byte_lanes=1)


def host_and_memory(dut):
    memory = attach(dut, axi.AxiRam, axi.AxiBus, "m_axi", size=1 << 14)
    memory.write(0, RANDOM.bytes(1 << 14))
    return attach(dut, axi.AxiLiteMaster, axi.AxiLiteBus, "s_axil"), memory


async def start(dut):
    logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.WARNING)
    dut.aresetn.value = 0
    Clock(dut.aclk, 10, "ns").start(start_high=False)
    await ClockCycles(dut.aclk, 4)
    dut.aresetn.value = 1
    cocotb.start_soon(watch_outputs(dut))


async def await_frames(host, count):
    while await host.read_dword(OFFSETS["frames"]) < count:
        pass
    assert await host.read_dword(OFFSETS["errors"]) == 0


@cocotb.test(**TIMEOUT)
async def streamed_blur(dut):
    source, sink = streams(dut)
    await start(dut)
    pictures = RANDOM.integers(0, 256, (3, 9, 37), np.uint8)
    for picture in pictures:
        for y, row in enumerate(picture):
            await source.send(axi.AxiStreamFrame(row.tolist(), tuser=[int(y == 0), 0]))
    for picture in pictures:
        for y, row in enumerate(answers.gauss3(picture)):
            packet = await sink.recv(compact=False)
            assert (list(packet.tdata), packet.tuser) == (row.tolist(), [int(y == 0)] + [0] * 36)


@cocotb.test(**TIMEOUT)
async def tiled_blur(dut):
    """Both buffers are unaligned, and cross a 4 KiB boundary."""
    host, memory = host_and_memory(dut)
    await start(dut)
    for name, value in {"in.address": 0xF83, "out.address": 0x2F51, "out.stride1": 41}.items():
        await host.write_dword(OFFSETS[name], value)
    for count in 1, 2:
        picture = RANDOM.integers(0, 256, (9, 37), np.uint8)
        memory.write(0xF83, picture.tobytes())
        wanted = np.frombuffer(memory.read(0, 1 << 14), np.uint8).copy()
        wanted[0x2F51 : 0x2F51 + 9 * 41].reshape(9, 41)[:, :37] = answers.gauss3(picture)
        await host.write_dword(OFFSETS["control"], 1)
        await await_frames(host, count)
        assert memory.read(0, 1 << 14) == wanted.tobytes()


@cocotb.test(**TIMEOUT)
async def every_port(dut):
    """The table is read back while it is written, so that the two meet at its RAM."""
    source, sink = streams(dut)
    host, _ = host_and_memory(dut)
    await start(dut)
    await host.write_dword(OFFSETS["prev.address"], 0xFC8)
    curve, state = 7 * np.arange(32), np.full((3, 7, 3), -3)
    for count in range(1, 5):
        gains, picture = RANDOM.integers(-16, 16, 3), RANDOM.integers(0, 1024, (3, 7, 3))
        written, kept = (slice(0, 16), slice(16, 32))[:: 1 if count % 2 else -1]
        curve[written] = RANDOM.integers(0, 256, 16)
        reading = cocotb.start_soon(host.read_dwords(OFFSETS["curve"] + 4 * kept.start, 16))
        await host.write_dwords(OFFSETS["curve"] + 4 * written.start, curve[written].tolist())
        assert await reading == curve[kept].tolist()
        await host.write_dwords(OFFSETS["gains"], (gains % 32).tolist())
        await host.write_dword(OFFSETS["control"], 1)
        await source.send((picture << [0, 10, 20]).sum(axis=2).ravel().tolist())
        state = curve[picture >> 5] * gains ^ state
        for row in state:
            assert (await sink.recv()).tdata == (row % 65536 << [0, 16, 32]).sum(axis=1).tolist()
        await await_frames(host, count)
        assert await host.read_qwords(OFFSETS["rows"], 3) == (state[:, :, 1].sum(axis=1) % 2**40).tolist()
