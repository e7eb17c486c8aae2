"""The results as Markdown tables, which are printed a row at a time, and as JSON."""

import dataclasses

CELL_COLUMNS = {
    "workload": 13,
    "dtype": 10,
    "error": 7,
    "floor us": 8,
    "c32 us": 8,
    "target us": 9,
    "met": 6,
    "fastest peer": 13,
    "peer us": 8,
    "speedup": 7,
}
FIGURE_COLUMNS = {"figure": 35, "unit": 4, "c32": 8, "reference": 9, "target": 8, "met": 6}
VERDICT = {True: "yes", False: "NO", None: None}


def print_row(columns, values):
    texts = (("-" if v is None else v).ljust(width) for v, width in zip(values, columns.values()))
    print("|", " | ".join(texts), "|", flush=True)


def print_head(columns):
    print()
    print_row(columns, columns)
    print_row(columns, ["-" * width for width in columns.values()])


def number(value, form=".1f"):
    return None if value is None else format(value, form)


def print_cell(cell):
    peer_us, peer = cell.fastest
    times = map(number, (cell.floor_us, cell.us, cell.target_us))
    verdict = "FAILED" if cell.failure else VERDICT[cell.met]
    ours = cell.workload.name, cell.dtype, number(cell.error, ".1e"), *times, verdict
    print_row(CELL_COLUMNS, (*ours, peer, number(peer_us), number(cell.speedup, ".2f")))


def print_figure(figure):
    values = (number(value, ".2f") for value in (figure.value, figure.reference, figure.target))
    print_row(FIGURE_COLUMNS, (figure.name, figure.unit, *values, VERDICT[figure.met]))


def cell_json(cell):
    workload = {
        "workload": cell.workload.name,
        "program": cell.workload.program,
        "inputs": cell.workload.inputs(cell.dtype),
    }
    derived = {"met": cell.met, "fastest_peer": cell.fastest[1], "speedup": cell.speedup}
    return vars(cell) | workload | derived


def figure_json(figure):
    return dataclasses.asdict(figure) | {"met": figure.met}
