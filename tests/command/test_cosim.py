"""sluice cosim: a whole program, with one function's calls going to its design."""

import json
import subprocess
from pathlib import Path

import pytest

from command import SLUICE, Word, attempt, call, refused, sluice

REFERENCE = ["--target", "reference"]
SCALE = """
int scale(int n, int gain, const short in[n], int out[n])
{
    int sum = 0;
    for (int i = 0; i < n; i++) {
        out[i] += gain * in[i];
        sum += out[i];
    }
    return n++, sum;
}
"""


def program(calls: str, function: str = SCALE) -> list[Word]:
    """The function in one file, and a main that has some data in another."""
    Path("function.c").write_text(function)
    Path("main.c").write_text(f"""
#include <stdio.h>
#include <stdlib.h>
int scale(int n, int gain, const short *in, int *out);
int main(int argc, char **argv)
{{
    short in[40];
    int out[40];
    for (int i = 0; i < 40; i++)
        out[i] = (in[i] = i * i - 99) / 7;
    {calls}
}}
""")
    return ["main.c", "function.c"]


def natively(*words: Word) -> str:
    call("gcc", "-w", "-O0", "-fwrapv", "-ffp-contract=off", *words, "-lm", "-o", "native")
    return call("./native")


def test_input_output_arguments_and_status_pass_through() -> None:
    files = program("""
    int n;
    scanf("%d", &n);
    printf("%s %s %d\\n", argv[1], argv[2], scale(n, GAIN, in, out));
    fputs("its own words\\n", stderr);
    return 7;""")
    words = [str(word) for word in (SLUICE, "cosim", *files, "-DGAIN=2", *REFERENCE, "--", "--json", "a b")]
    done = subprocess.run(words, input="3", capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (7, "--json a b -625\n")
    assert done.stderr == "its own words\nscale: the reference interpreter matches the C in 1 call\n"


@pytest.mark.slow
def test_calls_share_a_design_until_a_size_outgrows_it() -> None:
    files = program("""
    for (int call = 0; call < 5; call++)
        printf("%d ", scale((int[]){9, 4, 9, 11, 17}[call], call - 1, in + call, out + 1));
    for (int i = 0; i < 40; i++)
        printf("%d ", out[i]);""")
    done = attempt(SLUICE, "cosim", *files, "--stall", 30, "--misalign", "--json")
    answer = json.loads(done.stdout)
    assert (answer["match"], answer["calls"], answer["designs"], answer["iterations"]) == (True, 5, 2, 50)
    assert 50 < answer["cycles"] < 5000
    assert done.stderr == natively(*files)
    assert Path("sluice-out/scale_driver.h").exists()


def test_a_static_function_with_globals_structs_and_early_returns() -> None:
    Path("all.c").write_text("""
#include <stdio.h>
struct sample { char tag; float value; };
static float weights[4] = {1, 2, 3, 4};
static int uses;
static double blend(int n, struct sample *samples, const float *p)
{
    uses++;
    if (n < 1)
        return -0.5;
    else
        for (int i = 0; i < n; i++)
            samples[i].value += weights[i % 4] * *p++;
    return samples[0].value / 3.0;
}
int main(void)
{
    struct sample samples[5] = {{'a', 1}, {'b', 2}, {'c', 3}, {'d', 4}, {'e', 5}};
    for (int n = 5; n >= 0; n--) {
        weights[1] = n;
        printf("%a\\n", blend(n, samples, (float[]){0.1f, 0.2f, 0.3f, 0.4f, 0.5f}));
    }
    for (int i = 0; i < 5; i++)
        printf("%c %a %d\\n", samples[i].tag, samples[i].value, uses);
}
""")
    assert call(SLUICE, "cosim", "all.c", *REFERENCE) == natively("all.c")


def test_the_program_goes_on_with_the_designs_maths() -> None:
    Path("all.c").write_text("""
#include <math.h>
#include <stdio.h>
void curve(float a[200]) { for (int i = 0; i < 200; i++) a[i] = sinf(a[i]); }
int main(void)
{
    float a[200];
    for (int i = 0; i < 200; i++) a[i] = i * 0.37f;
    curve(a);
    for (int i = 0; i < 200; i++) printf("%a\\n", a[i]);
}
""")
    done = attempt(SLUICE, "cosim", "all.c", *REFERENCE, "--json")
    assert 0 < json.loads(done.stdout)["largest_difference"] < 1e-6
    assert natively("all.c") not in done.stderr


@pytest.mark.parametrize(
    ("calls", "says"),
    [
        ("scale(4, 1, in, out); scale(9, 1, in, out);", "in call 2 of scale, the size 'n' is 9, over its maximum of 8"),
        (
            "scale(4, 1, (short *)(out + 4), out); scale(5, 1, (short *)(out + 4), out);",
            "call 2 of scale, 'out' and 'in' overlap",
        ),
        ("scale(4, 1, in, NULL);", "in call 1 of scale, 'out' is a null pointer"),
    ],
)
def test_a_bad_call_ends_the_program(calls: str, says: str) -> None:
    files = program(f'{calls} puts("too far");')
    refused("cosim", *files, "--set", "n=8", *REFERENCE, says=["function.c:2: ", says])


def test_processes_take_turns() -> None:
    files = program("""
    int fork(void), wait(int *), child = fork();
    for (int i = 0; i < 50; i++)
        scale(30, i, in, out);
    if (child)
        wait(NULL);""")
    assert sluice("cosim", *files, *REFERENCE)["calls"] == 100


def test_buffers_that_are_only_read_may_overlap() -> None:
    Path("all.c").write_text("""
int dot(const int a[3], const int b[3]) { int s = 0; for (int i = 0; i < 3; i++) s += a[i] * b[i]; return s; }
int main(void) { int a[] = {1, 2, 3}; return dot(a, a); }
""")
    assert attempt(SLUICE, "cosim", "all.c", *REFERENCE).returncode == 14


def test_a_difference_from_the_c_is_status_2() -> None:
    """The design keeps rounding to the nearest."""
    Path("all.c").write_text("""
#include <fenv.h>
void thirds(float a[2][2]) { for (int i = 0; i < 2; i++) a[1][i] /= 3; }
int main(void) { float a[2][2] = {{1, 1}, {3, 1}}; fesetround(FE_DOWNWARD); thirds(a); }
""")
    refused("cosim", "all.c", *REFERENCE, status=2, says=["in call 1 of thirds", "a[1][1] is 0.333333343 in the ref"])


def test_a_program_that_never_calls_or_is_killed() -> None:
    answer = sluice("cosim", *program("return 0;"))
    assert (answer["calls"], answer["match"], answer["exit_status"]) == (0, None, 0)
    done = attempt(SLUICE, "cosim", *program("abort();"))
    assert done.returncode == 134
    assert "a signal ended the program" in done.stderr


def test_what_cannot_be_a_program_is_refused() -> None:
    files = program("return missing();")
    refused("cosim", *files, says=["does not compile and link", "missing"])
    refused("cosim", *files, "--top", "solve", says=["none of the .c files defines the function 'solve'"])
    refused("cosim", *files, "n=3", says=["'n=3'", "follow --"])
    Path("other.c").write_text("int missing(void) { return 0; }")
    refused("cosim", *files, "other.c", says=["function.c", "other.c", "--top"])
    assert sluice("cosim", *files, "other.c", "--top", "scale")["calls"] == 0


@pytest.mark.slow
def test_a_call_that_does_not_end_is_reported_with_its_line() -> None:
    Path("walk.c").write_text("""int walk(const int next[2])
        {
            int n = 0;
            for (int at = 0; at >= 0; at = next[at]) n++;
            return n;
        }""")
    Path("main.c").write_text("int walk(const int next[2]); int main(void) { return walk((int[]){1, 0}); }")
    refused("cosim", "walk.c", "main.c", "--top", "walk", says=["walk.c:4:", "in call 1", "has not ended"])
