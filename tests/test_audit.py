"""`ising audit` passes on this build, and names each fault planted in a copy of kernels/."""

import os
import re
import shutil
from pathlib import Path

import pytest

from support import ISING, ROOT, ising, run

# The default sizes take too long under a sanitizer. These are padded, odd or tiny in every way.
SPREAD = [*range(4, 41), 63, 64, 65, 96, 97, 100, 127, 128, 130]


def is_sanitized():
    return b"__asan_init" in ISING.read_bytes()


def test_every_size_up_to_512_passes():
    if is_sanitized():
        assert "ok  L = 4, 5, 6," in ising("audit", *SPREAD).stdout
    else:
        assert "ok  every L from 4 to 512" in ising("audit").stdout


@pytest.mark.slow
def test_the_largest_sizes_pass_cell_by_cell():
    assert "ok  L = 1000, 2047, 2048" in ising("audit", 2048, 1000, 2047).stdout


@pytest.mark.gpu
def test_real_threads_agree_with_the_host():
    assert "ok  real GPU threads, in blocks of 32 x 4 x 4" in ising("audit").stdout


def test_it_says_when_no_gpu_was_checked():
    done = ising("audit", 8, env={**os.environ, "CUDA_VISIBLE_DEVICES": ""})
    assert "real GPU threads were not checked" in done.stdout


@pytest.mark.parametrize("side", ["3", "2049", "-8", "8.5", "large"])
def test_a_bad_size_is_refused(side):
    done = ising("audit", 8, side, expect=2)
    assert side in done.stderr
    assert done.stdout == ""


# The real command, without the rest of the program. `before L` makes the check of a run instead.
DRIVER = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "audit/audit.h"
#include "commands.h"
#include "number.h"
const char *backend_unusable(enum backend backend) { return "none is linked"; }
const char *backend_hardware(enum backend backend) { return ""; }
int main(int argc, char **argv)
{
    struct verdict verdict;
    if (strcmp(argv[1], "before") != 0)
        return command_audit(argc - 1, argv + 1);
    return !audit_before_run(atoi(argv[2]), NULL, 0, &verdict) && puts(verdict.fault);
}
"""


def compile_objects(kernels, sources):
    """Compiles into the current folder. Forced inlining would only slow that down."""
    flags = ["-std=gnu11", "-D_GNU_SOURCE", "-Dalways_inline=unused", "-pipe", "-w"]
    run("cc", *flags, f"-I{kernels}", f"-I{ROOT / 'src'}", "-c", *sources)


@pytest.fixture(scope="session")
def command_objects(tmp_path_factory):
    """What the audit needs that holds no index formula."""
    if is_sanitized():
        pytest.skip("these build programs of their own, as they did in the ordinary test run")
    folder = tmp_path_factory.mktemp("command")
    (folder / "driver.c").write_text(DRIVER)
    sources = ["src/audit.c", "src/number.c", "src/error.c", "kernels/fail.c"]
    sources += ["kernels/cuda/absent.c", "kernels/audit/device.c"]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        compile_objects(ROOT / "kernels", ["driver.c", *(ROOT / name for name in sources)])
    return list(folder.glob("*.o"))


def build_with_fault(command_objects, header, right, wrong):
    shutil.copytree(ROOT / "kernels", "kernels")
    path = Path("kernels", header)
    text = path.read_text()
    assert text.count(right) == 1, f"{header} has changed: plant this fault another way"
    path.write_text(text.replace(right, wrong))
    sources = sorted(set(Path("kernels/audit").glob("*.c")) - {Path("kernels/audit/device.c")})
    # As one file, the headers are read once. streams.c must be the first to include chance.h.
    sources.sort(key=lambda source: source.name != "streams.c")
    Path("all.c").write_text("".join(f'#include "{source}"\n' for source in sources))
    compile_objects("kernels", ["all.c"])
    run("cc", "-o", "planted", "all.o", *command_objects, "-lm")
    return Path("planted").absolute()


def fault(name, header, right, wrong, side, verdict):
    return pytest.param(header, right, wrong, side, verdict, id=name)


Z_STEP = "LAYERS, layout.axis[X].cells * layout.axis[Y].cells"

# fmt: off
GEOMETRY_FAULTS = [
    fault("stride twice too large", "layout.h", Z_STEP, Z_STEP + " * 2",
          128, "tid out of range"),
    fault("stride too small", "layout.h", Z_STEP, Z_STEP + " / 2",
          128, "tid is not one-to-one.*random stream"),
    fault("wrap off by one cell", "layout.h", "(axis.cells - 1) * step)", "axis.cells * step)",
          64, "address out of bounds|not the periodic neighbour"),
    fault("wrap off by one site", "gather.h", "word_of(layout->axis[X].last_sites - 1)",
          "word_of(layout->axis[X].last_sites)",
          50, r"not the periodic neighbour.*takes \(50, 1, 0\) for \(49, 0, 0\)"),
    fault("unmasked padding bit", "cell.h", "(WORD_BITS - layout->axis[X].last_sites)",
          "(WORD_BITS - layout->axis[X].last_sites - 1)",
          50, r"unmasked padding: site \(50, "),
    fault("two-coloured odd lattice", "layout.h", "nx % 2 == 1", "false",
          33, "neighbours in one pass"),
    fault("padding leaks into a neighbour", "gather.h",
          "select_bits(word_of(1) << top, next << top, centre >> 1)", "next << top | centre >> 1",
          50, "not the periodic neighbour.*blend"),
    fault("seam read while it is written", "cell.h", "reach.inner_array = pass->wrap_inner",
          "reach.inner_array = pass->wrap_seam",
          65, "race with the cell that writes"),
    fault("no room for spare lanes", "layout.h",
          "(divide_up(layout->cells + spare, MAX_LANES) + 1) * MAX_LANES", "layout->cells",
          10, "spare lane out of bounds"),
    fault("wrap to a padded layer", "gather.h", "LAYERS - 1, top_layer)", "LAYERS - 1, LAYERS - 1)",
          10, "not the periodic neighbour.*z - 1"),
    fault("seam sites left out", "cell.h", "pass->seam ? seam : ~seam", "pass->seam ? 0 : ~seam",
          33, "not once per sweep.*never updated"),
    fault("parked cell not fetched", "cell.h", "pass.self = pass.wrap_seam =", "pass.wrap_seam =",
          33, "not the array that holds the current spins"),
    fault("sites counted in 32 bits", "layout.h", "(int64_t)layout->axis[X].sites",
          "layout->axis[X].sites",
          1700, "overflow: the number of sites"),
]

OTHER_FAULTS = [
    fault("overlapping offsets", "stream.h", "return 4 * (", "return (",
          4, "shared stream: bit 0 of the sweep"),
    fault("32-bit sweep counter", "stream.h", "(uint32_t)(sweep >> 32)", "0",
          4, r"overflow: sweep 2\^32"),
    fault("gap in a launch", "launch.h", "divide_up(layout->axis[Z].cells, climb)",
          "(layout->axis[Z].cells / climb)",
          20, "wrong launch: climbs of 2 visit tid 40 0 times"),
    fault("too few draw numbers", "stream.h", "DRAW_BITS = 6", "DRAW_BITS = 4",
          4, "shared stream: bit 4 of the draw"),
    fault("CPU on another counter", "stream.h", "(uint64_t)tid << 32", "tid",
          4, "wrong stream"),
    fault("overlapping layers", "layout.h", "{1, cells, LAYERS * cells}",
          "{1, cells, (LAYERS - 1) * cells}",
          64, "overflow: the index|wrong storage"),
    fault("seam cell missed", "launch.h", "{1, seam_cells(layout),", "{1, seam_cells(layout) - 1,",
          33, "wrong launch: the seam shape"),
    fault("warps left over", "launch.h", " + (share < extra ? share : extra)", "",
          20, "wrong launch: the blocks"),
    fault("cluster cuts a slab", "launch.h",
          "divide_up(layout->axis[Z].cells, blocks) * (uint32_t)layout->axis[Z].step",
          "divide_up(layout->cells, blocks)",
          20, "wrong launch: in a cluster.*another block"),
    fault("team too large", "launch.h", "(slab > fewest_vectors ? slab : fewest_vectors)", "1",
          64, "race in a team"),
    fault("last warps not launched", "launch.h",
          "divide_up(spread.chain_warps * chains, SPREAD_BLOCK_WARPS)",
          "spread.chain_warps * chains / SPREAD_BLOCK_WARPS",
          20, "wrong launch: between sweeps"),
    fault("cursor drops a carry", "cpu/cursor.h", "along[1] + 1", "along[1]",
          20, "wrong cursor"),
    fault("tally never emptied", "cpu/cursor.h", "1 << 20", "1 << 30",
          4, "overflow: a CPU lane's tally"),
    fault("short reciprocal", "layout.h", "/ axis.cells + (uint64_t)1", "/ axis.cells + 64ULL",
          4, "overflow: the quick division"),
]
# fmt: on

FIELDS = ("header", "right", "wrong", "side", "verdict")


@pytest.mark.parametrize(FIELDS, GEOMETRY_FAULTS)
def test_a_fault_of_geometry_is_named_and_stops_a_run(
    command_objects, header, right, wrong, side, verdict
):
    planted = build_with_fault(command_objects, header, right, wrong)
    report = run(planted, "audit", side, expect=1).stdout
    assert re.match(f"FAULT  L = {side}: ({verdict})", report), report
    assert run(planted, "before", side, expect=1).stdout.startswith(f"L = {side}: ")


@pytest.mark.parametrize(FIELDS, OTHER_FAULTS)
def test_a_fault_of_streams_or_launches_is_named(
    command_objects, header, right, wrong, side, verdict
):
    planted = build_with_fault(command_objects, header, right, wrong)
    report = run(planted, "audit", side, expect=1).stdout
    assert re.search(f"FAULT .*({verdict})", report), report


def test_a_harmless_change_passes(command_objects):
    planted = build_with_fault(command_objects, "layout.h", "nx % 2 == 1", "nx % 2 != 0")
    run(planted, "audit", 10, 20, 33, 50, 64, 65)
    run(planted, "before", 33)
