"""Makes gdb show a Tensor or a Var with its axes' names, their sizes and its values.

(gdb) source tools/gdb/heed_printers.py
"""

import re

import gdb

TENSOR = re.compile(r"heed::(Tensor|Var)<(.*)>$")
# A name, which compilers write as a string or as its bytes; the start of a merged axis; or any other bracket.
TOKEN = re.compile(r'Name<\w+>\{(?:"([^"]*)"|\{([^}]*)\})?\}|Merged<|[<>]')
MOST_SHOWN = 200
EDGE = 3


def axis_names(arguments: str) -> list[list[str]]:
    """The factors of each axis."""
    axes: list[list[str]] = []
    depth, merged = 0, False
    for token in TOKEN.finditer(arguments):
        if token[0].startswith("Name"):
            if not merged:
                axes.append([])
            codes = [int(code) for code in re.findall(r"\d+", token[2] or "")]
            axes[-1].append(token[1] or bytes(code for code in codes if code).decode())
            continue
        if token[0] == "Merged<":
            axes.append([])
        depth += -1 if token[0] == ">" else 1
        merged = depth > 0 and (merged or token[0] == "Merged<")
    return axes


def element_text(value: gdb.Value) -> str:
    code = value.type.strip_typedefs().code
    if code == gdb.TYPE_CODE_FLT:
        return f"{float(value):.6g}"
    return str(value) if code == gdb.TYPE_CODE_BOOL else str(int(value))


def nested(first: gdb.Value, dims: list[tuple[int, int]], edge: int | None) -> str:
    if not dims:
        return element_text(first.dereference())
    size, stride = dims[0]
    shown = range(size) if edge is None or size <= 2 * edge else [*range(edge), None, *range(size - edge, size)]
    return "[" + ", ".join("..." if i is None else nested(first + i * stride, dims[1:], edge) for i in shown) + "]"


class TensorPrinter:
    def __init__(self, value: gdb.Value, kind: str, arguments: str) -> None:
        self.array = value["raw_"]["value"] if kind == "Var" else value["raw_"]
        self.kind = kind
        self.axes = axis_names(arguments)

    def to_string(self) -> str:
        element = self.array.type.strip_typedefs().template_argument(0)
        layout = self.array["layout"]
        shared = self.array["storage"]
        storage = shared["__ptr_" if "::__1::" in str(shared.type.strip_typedefs()) else "_M_ptr"]
        if int(layout["count"]) != sum(map(len, self.axes)) or int(storage) == 0:
            return f"{self.kind}<{element}> that is not constructed"

        labels, dims, leaf, count = [str(element)], [], 0, 1
        for names in self.axes:
            factors = [layout["items"][leaf + i] for i in range(len(names))]
            leaf += len(names)
            size, stride, words = 1, 0, []
            for name, factor in zip(names, factors, strict=True):
                words.append(f"{name}={factor['size']}" if name else str(factor["size"]))
                size *= int(factor["size"])
                stride = int(factor["stride"]) if int(factor["size"]) > 1 else stride
            labels.append(words[0] if len(words) == 1 else f"({' '.join(words)})")
            dims.append((size, stride))
            count *= size
        first = storage["data_"].cast(element.pointer()) + int(layout["offset"])
        edge = None if count <= MOST_SHOWN else EDGE if len(dims) <= 3 else 1
        return f"{self.kind}<{', '.join(labels)}> {nested(first, dims, edge) if count > 0 else '[]'}"


def find_printer(value: gdb.Value) -> TensorPrinter | None:
    if value.type.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
        value = value.referenced_value()
    match = TENSOR.match(value.type.strip_typedefs().tag or "")
    return TensorPrinter(value, match[1], match[2]) if match else None


gdb.pretty_printers.append(find_printer)
