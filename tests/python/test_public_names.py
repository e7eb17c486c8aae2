"""The public names match public_names.txt. support/pins.py says how that changes.

A line is a name, or a parameter with its position and default. Ops come from the server, and are
not listed.
"""

import inspect
from pathlib import Path

import c32
from support.pins import check_pins

OPS = {name for name, value in vars(c32).items() if hasattr(value, "__signature__")}
LIST = Path(__file__).with_name("public_names.txt")
CONSTRUCTED = c32.Connection, c32.Error  # the package makes the instances of other classes
PLUMBING = """
    __init__ __repr__ __setattr__ __delattr__ __getstate__ __setstate__ __reduce__ __replace__
    __annotate_func__
""".split()


def parameters(name, function):
    listed = inspect.signature(function).parameters.values()
    for position, each in enumerate(each for each in listed if each.name != "self"):
        text = {
            each.POSITIONAL_ONLY: f"{position}",
            each.POSITIONAL_OR_KEYWORD: f"{position} or {each.name}",
            each.KEYWORD_ONLY: each.name,
            each.VAR_POSITIONAL: "*",
            each.VAR_KEYWORD: "**",
        }[each.kind]
        yield f"{name}({text}{'' if each.default is each.empty else f' = {each.default!r}'})"


def members(name, kind, instance):
    """Its attributes, and the operators and protocols that it defines."""
    if hasattr(kind, "_fields"):
        yield f"{name}: a tuple of {', '.join(kind._fields)}"
        return
    yield from (
        f"{name}: a {base.__name__}"
        for base in kind.__bases__
        if base is not object and base.__module__[:5] != "c32._"
    )
    for member, value in (vars(kind) | getattr(instance, "__dict__", {})).items():
        if hasattr(value, "__signature__"):  # an op
            continue
        if not member.startswith("_"):
            yield f"{name}.{member}"
            if inspect.isfunction(value):
                yield from parameters(f"{name}.{member}", value)
        elif member.endswith("__") and inspect.isfunction(value) and member not in PLUMBING:
            yield f"{name}.{member}"


def public_names(connection):
    x = c32.asarray([1])
    instances = connection, x, c32.explain(x), c32.complex32, c32.Error("", "")
    for name in set(c32.__all__) - OPS:
        value = getattr(c32, name)
        yield name
        if inspect.isfunction(value) or (inspect.isclass(value) and value in CONSTRUCTED):
            yield from parameters(name, value)
        if inspect.isclass(value) and value.__module__.startswith("c32."):
            yield from members(name, value, next((i for i in instances if type(i) is value), None))
    yield from members("names", type(c32.names), c32.names)


def test_the_list_is_what_the_package_offers(connection):
    check_pins(LIST, public_names(connection))


def test_the_modules_show_nothing_else():
    for module in c32, c32.fft, c32.linalg, c32.ndimage, c32.random, c32.signal:
        shown = {name for name in vars(module) if not name.startswith("_")}
        # Those three are imported when they are first used.
        assert shown - OPS - {"lib", "testing", "torch"} == set(module.__all__) - OPS
