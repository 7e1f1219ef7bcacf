"""Checks the inner loops of the NEON tiles in some build folders. `make check-arm` runs this.

No emulator shows speed, so this reads the instructions for what would make a tile slow.
"""

import itertools
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

FUNCTION = re.compile(r"^[0-9a-f]+ <(.*)>:\n((?:.+\n)+)", re.MULTILINE)
INSTRUCTION = re.compile(r"^ *([0-9a-f]+):\t(.*)$", re.MULTILINE)
BRANCH = re.compile(r"(?:b|b\.\w+|[ct]bn?z)\t.*?([0-9a-f]+) <")

# The functions that hold each kernel's tiles. Clang inlines multiply_stack into its caller.
KERNELS = {"GEMM": "multiply_tiles", "Winograd": "multiply_(stack|columns)"}
LANES = {"float": 4, "double": 2}
MOST_SUMS = 24

PRODUCT = re.compile(r"fmla\t(v\d+)\.\w+, v\d+\.\w+, v\d+\.[sd]\[(\d)\]")
# Besides its products, a loop may load from the operands and work on addresses.
LOAD = re.compile(r"ld(?:r|ur|p)\t[^[]*\[(?!sp|x29)")
VECTOR_OR_STORE = re.compile(r"\t.*\b[vqds]\d+\b|^st")


def functions(build: Path) -> dict[str, dict[int, str]]:
    """The instructions of each function, by address."""
    objects = build.glob("CMakeFiles/neon_kernels.dir/**/*.o")
    command = ["aarch64-linux-gnu-objdump", "-d", "--demangle", "--no-show-raw-insn", *objects]
    return {
        name: {int(address, 16): text for address, text in INSTRUCTION.findall(body)}
        for name, body in FUNCTION.findall(subprocess.check_output(command, text=True))
    }


def product_loops(code: dict[int, str]) -> Iterator[list[str]]:
    """The innermost of the loops that multiply, without their branches."""
    loops = {}
    for end, text in code.items():
        if branch := BRANCH.match(text):
            span = range(int(branch[1], 16), end, 4)
            body = [code.get(address, "ret") for address in span]
            if "ret" not in body and any(line.startswith("fmla") for line in body):
                loops[span] = [line for line in body if not BRANCH.match(line)]
    for span, body in loops.items():
        if not any(other != span and other[0] in span and other[-1] in span for other in loops):
            yield body


def faults(loops: list[list[str]], lanes: int) -> Iterator[str]:
    shapes = set()
    for loop in loops:
        products = [found for line in loop if (found := PRODUCT.match(line))]
        shapes.add((len({found[1] for found in products}), len({found[2] for found in products})))
        for line in loop:
            if VECTOR_OR_STORE.search(line) and not PRODUCT.match(line) and not LOAD.match(line):
                yield f"a loop spills, copies or broadcasts: {line}"
    for sums in {MOST_SUMS, *(sums for sums, _ in shapes)}:
        if (sums, lanes) not in shapes:
            yield f"no loop with {sums} sums multiplies by every lane of a vector"


def check(build: Path) -> bool:
    passed, compiled = True, functions(build)
    for (kernel, pattern), (element, lanes) in itertools.product(KERNELS.items(), LANES.items()):
        names = [name for name in compiled if re.search(f"{pattern}<{element},", name)]
        loops = [loop for name in names for loop in product_loops(compiled[name])]
        found = list(faults(loops, lanes))
        print(f"{build.name}: {kernel}, {element}: {len(loops)} loops, {len(found)} faults")
        for fault in found:
            print(f"  {fault}")
        passed &= not found
    return passed


if __name__ == "__main__":
    verdicts = [check(Path(folder)) for folder in sys.argv[1:]]
    sys.exit(not all(verdicts))
