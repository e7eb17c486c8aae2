"""Checks each workload's result, and times it in c32 and in every installed peer.

The exit status is 1 if a result is wrong. A missed target only shows in the table.
"""

import argparse
import json
import statistics
from pathlib import Path

from support import Daemon

from . import feedback, jobs, lone, loops, matrices, nufft, peers, report, service, suite, tensor
from .applications import measure
from .field import FIELD
from .ours import C32
from .variety import VARIETY
from .workloads import DTYPES, LENGTHS, MEAN_TARGETS, SUITE

GROUPS = {"suite": SUITE, "field": FIELD, "lengths": LENGTHS, "variety": VARIETY}
WORKLOADS = {workload.name: workload for group in GROUPS.values() for workload in group}
FIGURES = {
    "applications": measure.figures,
    "jobs": jobs.figures,
    "lone": lone.figures,
    "loops": loops.figures,
    "matrices": matrices.figures,
    "nufft": nufft.figures,
    "feedback": feedback.figures,
    "service": lambda device, options: service.socket_figures(device),
    "first-run": lambda device, options: service.first_run_figures(device),
    "compile": lambda device, options: service.compile_figures(
        device, [workload.shrunk(options.shrink) for workload in SUITE + FIELD]
    ),
    "memory": lambda device, options: service.memory_figures(
        device, [WORKLOADS[name].shrunk(options.shrink) for name in ("chain", "colpower")]
    ),
    "tensor": lambda device, options: tensor.figures(
        device, WORKLOADS["pulse"].shrunk(options.shrink), options.rounds, options.runs
    ),
    "python": lambda device, options: service.python_figures(
        device, WORKLOADS["pulse"].shrunk(options.shrink), options.rounds, options.runs
    ),
}


def some_of(choices):
    def parse(text):
        names = [] if text == "none" else text.split(",")
        for name in set(names) - set(choices):
            raise argparse.ArgumentTypeError(f"{name} is not one of: {', '.join(choices)}")
        return names

    return parse


def parse_options():
    parser = argparse.ArgumentParser("tests/bench", description=__doc__)
    rows = [*GROUPS, *FIGURES, *WORKLOADS]
    add = parser.add_argument
    add("--rows", type=some_of(rows), default=[*GROUPS, *FIGURES], help=", ".join(rows))
    add("--dtypes", type=some_of(DTYPES), default=DTYPES, help=", ".join(DTYPES))
    add("--peers", type=some_of(peers.PEERS), help=", ".join([*peers.PEERS, "none"]))
    add("--device", default="auto", help="cuda:0 or cpu (default: a GPU if there is one)")
    add("--rounds", type=int, default=5, help="the median of these is taken (default: 5)")
    add("--runs", type=int, help="in a round (default: 50, or 3 on the CPU)")
    add("--shrink", type=int, help="use 1/N of the data (default: 1, or 16 on the CPU)")
    add("--warm", action="store_true", help="only check the results, and fill the kernel caches")
    add("--json", type=Path, metavar="FILE", help="also write everything here")
    return parser.parse_args()


def chosen_cells(options):
    groups = (GROUPS.get(row) or [WORKLOADS[row]] for row in options.rows if row not in FIGURES)
    return [
        suite.Cell(workload.shrunk(options.shrink), dtype)
        for group in groups
        for workload in group
        for dtype in options.dtypes
        if dtype in workload.targets
    ]


def run_cells(daemon, device, options):
    cells, ours, processes = chosen_cells(options), C32(daemon), peers.PeerProcesses()
    if not cells:
        return {}
    try:
        suite.check(cells, ours, processes, options.peers)
        copy_gbps = None if options.warm else service.bare(device["name"]).get("copy_gbps")
        report.print_head(report.CELL_COLUMNS)
        for cell in cells:
            if not options.warm:
                suite.time_cell(cell, ours, processes, options.rounds, options.runs)
            suite.set_goals(cell, device, copy_gbps, options.shrink == 1)
            report.print_cell(cell)
    finally:
        processes.close()

    print(f"\nCopy: {copy_gbps:.0f} GB/s" if copy_gbps else "")
    in_suite = {workload.name for workload in SUITE}
    suite_cells = [cell for cell in cells if cell.workload.name in in_suite]
    means, gains = suite.mean_speedups(suite_cells), suite.complex32_gains(suite_cells)
    for dtype, mean in means.items():
        target = 2 if device["name"] == "cpu" else MEAN_TARGETS[dtype]
        print(
            f"Suite, {dtype}: {mean:.2f} times the fastest peer (geometric mean; target {target})"
        )
    if gains:
        mean = statistics.geometric_mean(gains.values())
        print(f"Suite, complex32: {mean:.2f} times the fastest peer in complex32 or complex64")
    for cell in cells:
        if cell.failure:
            print(f"FAILED {cell.workload.name}, {cell.dtype}: {cell.failure}")
    return {
        "copy_gbps": copy_gbps,
        "cells": list(map(report.cell_json, cells)),
        "speedups": means,
        "complex32_gains": gains,
    }


def run_figures(device, options):
    rows = [row for row in options.rows if row in FIGURES and not options.warm]
    if rows:
        report.print_head(report.FIGURE_COLUMNS)
    for row in rows:
        for figure in FIGURES[row](device["name"], options):
            report.print_figure(figure)
            yield report.figure_json(figure)


def main():
    options = parse_options()
    with Daemon(devices=options.device) as daemon:
        device = daemon.status()["devices"][0]
        on_gpu = device["name"] != "cpu"
        options.runs = options.runs or (50 if on_gpu else 3)
        options.shrink = options.shrink or (1 if on_gpu else 16)
        if options.peers is None:
            options.peers = peers.installed(on_gpu)
        print(f"{device['model']}, 1/{options.shrink} size, {options.rounds} x {options.runs} runs")
        results = {"device": device["model"], "rounds": options.rounds, "runs": options.runs}
        results |= run_cells(daemon, device, options)
    results["figures"] = list(run_figures(device, options))
    if options.json:
        options.json.write_text(json.dumps(results, indent=1) + "\n")
    return int(any(cell["failure"] for cell in results.get("cells", [])))
