"""Draws the suite's speed-ups from a --json file: python tests/bench/chart.py FILE > chart.svg"""

import json
import math
import sys
from pathlib import Path

COLOURS = {"complex32": "#0b6fb8", "complex64": "#e08a00", "complex128": "#6b7280"}
LEFT, TOP, OCTAVE, BAR, GAP = 170, 56, 120, 11, 9
ROW = len(COLOURS) * BAR + GAP


def text(x, y, words, anchor="start", size=13):
    return f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}" font-size="{size}">{words}</text>'


def box(x, y, width, height, colour):
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def shapes(speedups, device):
    yield text(12, 20, f"Times as fast as the fastest of CuPy, PyTorch and JAX ({device})")
    for n, (dtype, colour) in enumerate(COLOURS.items()):
        yield box(LEFT + 120 * n, 32, BAR, BAR, colour) + text(LEFT + 120 * n + 16, 42, dtype)
    for octave in range(5):
        x = LEFT + OCTAVE * octave
        yield box(x, TOP, 1, ROW * len(speedups), "#ddd" if octave else "#333")
        yield text(x, TOP + ROW * len(speedups) + 16, f"{2**octave}&#215;", "middle")
    for row, (name, cells) in enumerate(speedups.items()):
        yield text(12, TOP + ROW * row + 24, name)
        for n, (dtype, colour) in enumerate(COLOURS.items()):
            y, length = TOP + ROW * row + BAR * n + 4, OCTAVE * math.log2(cells[dtype])
            yield box(LEFT + min(length, 0), y, abs(length), BAR - 1, colour)
            yield text(LEFT + max(length, 0) + 5, y + 9, f"{cells[dtype]:.2f}", size=10)


def main():
    results, speedups = json.loads(Path(sys.argv[1]).read_text()), {}
    for cell in results["cells"]:
        if cell["speedup"]:
            speedups.setdefault(cell["workload"], {})[cell["dtype"]] = cell["speedup"]
    for name, gain in results["complex32_gains"].items():
        speedups[name]["complex32"] = gain
    speedups = {name: cells for name, cells in speedups.items() if len(cells) == len(COLOURS)}
    width, height = LEFT + 4 * OCTAVE + 30, TOP + ROW * len(speedups) + 26
    size = f'width="{width}" height="{height}"'
    print(f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif">')
    print(box(0, 0, width, height, "white"), *shapes(speedups, results["device"]), sep="\n")
    print("</svg>")


if __name__ == "__main__":
    main()
