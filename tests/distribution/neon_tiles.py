"""Checks the inner loops of the NEON tiles in some build folders. `make check-arm` runs this.

No emulator shows speed, so this reads the instructions for what would make a tile slow.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

FUNCTION = re.compile(r"^[0-9a-f]+ <(.*)>:\n((?:.+\n)+)", re.MULTILINE)
INSTRUCTION = re.compile(r"^ *([0-9a-f]+):\t(.*)$", re.MULTILINE)
BRANCH = re.compile(r"(?:b|b\.\w+|[ct]bn?z)\t.*?([0-9a-f]+) <")
TILE = re.compile(r"(multiply_tiles|multiply_stack)<(float|double), (\d+), (\d+)>")

PRODUCT = re.compile(r"fmla\t(v\d+)\.\w+, v\d+\.\w+, v\d+\.[sd]\[(\d)\]")
# Besides its products, a loop may load from the operands and work on addresses.
LOAD = re.compile(r"ld(?:r|ur|p)\t[^[]*\[(?!sp|x29)")
VECTOR_OR_STORE = re.compile(r"\t.*\b[vqds]\d+\b|^st")

LANES = {"float": 4, "double": 2}
LARGEST_TILES = {
    (kernel, element, 6, 4) for kernel in ("multiply_tiles", "multiply_stack") for element in LANES
}


class Tile(NamedTuple):
    kernel: str
    element: str
    rows: int
    vectors: int


def tiles(build: Path) -> Iterator[tuple[Tile, dict[int, str]]]:
    """Each tile that is a function of its own, with its instructions by address."""
    objects = build.glob("CMakeFiles/neon_kernels.dir/**/*.o")
    command = ["aarch64-linux-gnu-objdump", "-d", "--demangle", "--no-show-raw-insn", *objects]
    for name, body in FUNCTION.findall(subprocess.check_output(command, text=True)):
        if found := TILE.search(name):
            code = {int(address, 16): text for address, text in INSTRUCTION.findall(body)}
            yield Tile(found[1], found[2], int(found[3]), int(found[4])), code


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


def faults(tile: Tile, code: dict[int, str]) -> Iterator[str]:
    uses_every_lane = False
    for loop in product_loops(code):
        products = [found for line in loop if (found := PRODUCT.match(line))]
        uses_every_lane |= len({found[2] for found in products}) == LANES[tile.element]
        if len({found[1] for found in products}) != tile.rows * tile.vectors:
            yield "the sums do not have one register each"
        for line in loop:
            if VECTOR_OR_STORE.search(line) and not PRODUCT.match(line) and not LOAD.match(line):
                yield f"a loop spills, copies or broadcasts: {line}"
    if not uses_every_lane:
        yield "no loop multiplies by every lane of a vector"


def check(build: Path) -> bool:
    found = dict(tiles(build))
    problems = [f"{tile}: {fault}" for tile, code in found.items() for fault in faults(tile, code)]
    problems += [f"{Tile(*tile)} is missing" for tile in LARGEST_TILES - found.keys()]
    print(*problems, f"{build}: {len(found)} NEON tiles, {len(problems)} faults", sep="\n")
    return not problems


if __name__ == "__main__":
    verdicts = [check(Path(folder)) for folder in sys.argv[1:]]
    sys.exit(not all(verdicts))
