import pycompute as pc
from cases import Call, case


@case(pc.lookup, lambda x, table: table[x])
def lookups(draw):
    x = draw.array("uint8")
    for dtype in ("uint8", "int8", "int16", "float32", "int64"):
        yield Call(x, draw.array(dtype, 256))
    yield Call(x, draw.array("uint8", 256) > 99)
    yield Call(x, draw.array("float64", 512).view("complex128"))
    yield Call(x, draw.array("uint8", (256, 3)))
    yield Call(draw.array("uint8", (*draw.shape, 3)), draw.array("uint8", 256))
    yield Call(draw.array("uint8", draw.width), draw.array("float32", (256, 3)))
    for dtype in ("uint8", "uint16"):
        yield Call(draw.array("uint16"), draw.array(dtype, 2**16, special=False))
