"""C programs that open files and tune through the shared library, compared with the command."""

import ctypes
import json
import os
from pathlib import Path

import numpy as np
import pytest

from command import BUILD, EXAMPLES, ROOT, call, sluice, write_kernel
from onnx_models import Model

pytestmark = pytest.mark.slow
LIBRARY = BUILD / "libsluice.so.0"
GENERATORS = ROOT / "tests/frontends/halide/generators.cpp"

BLUR = """
    sl_const(p, W, 8);
    sl_input(p, in, u8, W, 6);
    sl_boundary(p, in, repeat_edge);
    sl_def(p, out(x, y) = in(x, y - 1) / 2 + in(x, y + 1) / 2);
    sl_output(p, out, W, 6);"""
LIST_BUFFERS = r"""
    for (int i = 0; sl_buffer_at(design, i); i++) {
        const sl_buffer_info *buffer = sl_buffer_at(design, i);
        printf("%s %s, %d bits, %zu bytes:", buffer->is_output ? "output" : "input", buffer->name, buffer->type.bits,
               buffer->bytes);
        for (int d = 0; d < buffer->rank; d++)
            printf(" %d", (int)buffer->extents[d]);
        puts("");
    }"""


def program(body: str) -> str:
    """What a program prints, followed by the error of its pipeline `p`. It must leave no temporary file."""
    Path("user.c").write_text(f"""
        #include <sluice_library.h>
        #include <stdio.h>
        #include <sys/wait.h>
        #include <unistd.h>
        int main(void) {{
            {body}
            fputs(sl_error(p), stdout);
            sl_pipeline_free(p);
        }}""")
    call("cc", "-Werror", "-I", ROOT / "include", "user.c", LIBRARY, f"-Wl,-rpath,{BUILD}", "-o", "user")
    Path("temporary").mkdir(exist_ok=True)
    printed = call("./user", env={"TMPDIR": str(Path("temporary").resolve())})
    assert not os.listdir("temporary")
    return printed


def built(*words) -> str:
    return Path(sluice("build", *words, "-o", "command")["files"][0]).read_text()


def test_a_kernel_file_gives_the_verilog_of_the_command_and_no_files():
    printed = program(f"""
        sl_pipeline *p = sl_pipeline_open("{EXAMPLES / "gauss3.c"}");
        sl_option(p, "--set", "W=32");
        sl_option(p, "--set", "H=8");
        sl_option(p, "--verify", NULL);
        sl_option(p, "--clock", "148.5");
        fputs(sl_verilog(sl_compile(p, &(sl_options){{.schedule = "vectorize(out, x, 2)"}})), stdout);
        fputs(sl_verilog(sl_compile(p, NULL)), stdout);""")
    assert not Path("sluice-out").exists()
    words = [EXAMPLES / "gauss3.c", "--set", "W=32", "--set", "H=8", "--clock", 148.5]
    assert printed == built(*words, "--schedule", "vectorize(out, x, 2)") + built(*words)


def test_a_pace_chooses_as_the_command_does():
    printed = program(f"""
        sl_pipeline *p = sl_pipeline_open("{EXAMPLES / "gauss3.c"}");
        sl_option(p, "--fps", "500");
        sl_design *design = sl_compile(p, NULL);
        printf("%s\\n%s", sl_design_schedule(design), sl_verilog(design));""")
    assert printed == "vectorize(out, x, 4)\n" + built(EXAMPLES / "gauss3.c", "--fps", 500)


def test_a_kernel_file_finds_the_builder_in_a_library_that_is_loaded_privately():
    kernel = write_kernel("""
        void *malloc(size_t);
        uint8_t *entries = malloc(4);
        entries[2] = 7;
        sl_table(p, t, u8, entries, 4);
        sl_def(p, out(x) = t(x));
        sl_output(p, out, 4);""")
    library = ctypes.CDLL(str(LIBRARY), os.RTLD_LOCAL)
    library.sl_pipeline_open.restype = library.sl_compile.restype = ctypes.c_void_p
    library.sl_error.restype = library.sl_verilog.restype = ctypes.c_char_p
    p = ctypes.c_void_p(library.sl_pipeline_open(bytes(kernel)))
    design = ctypes.c_void_p(library.sl_compile(p, None))
    assert library.sl_error(p) == b""
    assert library.sl_verilog(design).decode() == built(kernel)
    library.sl_pipeline_free(p)


def test_notes_and_warnings_are_those_of_the_command():
    kernel = write_kernel("""
        sl_input(p, in, u16, 8);
        sl_rdom(p, r, 1, 7);
        sl_param(p, least, i16, 0);
        sl_def(p, f(x) = in(x) < least ? 1 : in(x));
        sl_def(p, f(r) = f(r - 1) * f(r - 1) * in(r));
        sl_output(p, f, 8);""")
    answer = sluice("build", kernel, "--clock", 900)
    printed = program("""
        sl_pipeline *p = sl_pipeline_open("kernel.c");
        sl_compile(p, &(sl_options){.clock = 900});
        sl_compile(p, &(sl_options){.clock = 900});
        printf("%s%s", sl_warnings(p), sl_notes(p));""")
    assert answer["notes"] and answer["warnings"]
    assert printed.splitlines() == [
        *(f"kernel.c:{warning['line']}: warning: {warning['text']}" for warning in answer["warnings"]),
        *(f"note: {note}" for note in answer["notes"]),
    ]


def test_a_model_is_described_and_estimated_as_the_command_does():
    model = Model(np.int8)
    x = model.rounded(model.input("x", 1, 2, 5, 4, declared=[1, 2, "rows", 4]))
    path = model.save(model.rounded(model.conv(x, 3, 3)))
    printed = program(f"""
        sl_pipeline *p = sl_pipeline_open("{path}");
        sl_option(p, "--set", "rows=5");
        sl_design *design = sl_compile(p, NULL);
        {LIST_BUFFERS}
        sl_prediction guess;
        if (sl_estimate(design, &guess))
            printf("%d %d", (int)guess.cycles, (int)guess.luts);""").splitlines()
    answer = sluice("estimate", path, "--set", "rows=5")
    assert printed[0] == "input x, 32 bits, 160 bytes: 4 5 2 1"
    assert printed[1].startswith("output") and printed[1].endswith("72 bytes: 2 3 3 1")
    assert printed[2:] == [f"{answer['cycles']} {answer['luts']}"]


def test_a_generator_is_simulated_on_planar_buffers():
    printed = program(f"""
        static uint8_t in[3][5][8], out[3][5][8];
        for (int i = 0; i < 120; i++)
            ((uint8_t *)in)[i] = i * 37;
        sl_pipeline *p = sl_pipeline_open("{GENERATORS}");
        sl_option(p, "--generator", "soften");
        sl_option(p, "--shape", "input=8,5,3");
        sl_design *design = sl_compile(p, NULL);
        {LIST_BUFFERS}
        sl_set_integer(design, "amount", 100);
        sl_simulate(design, 2, (sl_buffer[]){{{{"input", in, sizeof in}}, {{"output", out, sizeof out}}}}, NULL);
        for (int i = 0; i < 120; i++)
            printf("%d ", ((uint8_t *)out)[i]);""").splitlines()
    np.save("in.npy", (np.arange(120) * 37).astype(np.uint8).reshape(3, 5, 8))
    sluice(
        "run", GENERATORS, "--generator=soften", "--target=reference", "input=in.npy", "output=out.npy", "amount=100"
    )
    assert printed[:2] == [f"{name} {name}, 8 bits, 120 bytes: 8 5 3" for name in ("input", "output")]
    assert printed[2:] == ["".join(f"{value} " for value in np.load("out.npy").flat)]


def test_tuning_a_file_chooses_as_the_command_does_and_leaves_other_children_alone():
    kernel = write_kernel(BLUR)
    printed = program(r"""
        pid_t child = fork();
        if (child == 0)
            _exit(9);
        sl_pipeline *p = sl_pipeline_open("kernel.c");
        sl_option(p, "--strategy", "exhaustive");
        sl_option(p, "--jobs", "2");
        sl_options options = {.schedule = "vectorize(out, x, ?)"};
        options.schedule = sl_tune(p, &options);
        int status = 0;
        waitpid(child, &status, 0);
        printf("%s\n%d\n%s", options.schedule, WEXITSTATUS(status), sl_interface(sl_compile(p, &options)));""")
    schedule, status, interface = printed.split("\n", 2)
    assert schedule == sluice("tune", kernel, "--schedule=vectorize(out, x, ?)", "--strategy=exhaustive")["schedule"]
    assert (status, json.loads(interface)["generated"]["schedule"]) == ("9", schedule)


def test_tuning_an_algorithm_in_memory_says_what_the_smallest_design_needs():
    printed = program(f"""
        sl_pipeline *p = sl_pipeline_new("kernel");
        {BLUR}
        if (sl_tune(p, &(sl_options){{.schedule = "vectorize(out, x, ?)", .max_bits = 8}}))
            puts("tuned");""")
    assert "nothing fits" in printed
    assert f"raise --max-bits to {sluice('build', write_kernel(BLUR))['on_chip_bits']}" in printed


@pytest.mark.parametrize(
    ("start", "step", "says"),
    [
        ('open("missing.c")', "", "missing.c: error"),
        ('open("kernel.c")', 'sl_option(p, "--set", "H=3");', "--set names 'H'"),
        ('open("kernel.c")', 'sl_option(p, "--scheduler", "best");', "one of isl|polly"),
        ('open("kernel.c")', 'sl_option(p, "--host", "host.c");', "no option --host"),
        ('open("kernel.c")', "sl_input(p, more, u8, 4);", "cannot add to the algorithm of a file"),
        ('new("blur")', f'{BLUR} sl_option(p, "--set", "W=4");', "apply only to a pipeline of sl_pipeline_open"),
    ],
    ids=["file", "setting", "value", "option", "statement", "built"],
)
def test_errors_are_returned(start, step, says):
    write_kernel(BLUR)
    body = f"sl_pipeline *p = sl_pipeline_{start}; {step} if (sl_compile(p, NULL) || sl_tune(p, NULL)) return 1;"
    assert says in program(body)
