"""The ONNX graphs that run dlib's network and YuNet. They are built once, and then cached."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import TensorProto, helper, numpy_helper

from facerec import UsageError
from facerec.kernels import Array
from facerec_photos.dlib_file import GROUPS, Convolution

_PIXEL_MEAN = np.array([122.782, 117.001, 104.298], np.float32)
_MIDDLE_GROUP = 2
_RUNTIME = "com.microsoft"
# Without VNNI, x86 adds pairs of products in 16 bits, which full 8-bit weights would overflow.
_LARGEST_WEIGHT = 63
_YUNET_STRIDES = (8, 16, 32)


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Append a node, whose inputs are names or constants, and return its output's name."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"added_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, value: Any) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name


class _Floats(_Graph):
    """The network as dlib runs it. ``watched`` names each tensor whose range 8 bits must span."""

    def __init__(self) -> None:
        super().__init__()
        self.watched: list[str] = []

    def enter(self, pixels: str) -> str:
        return self.add("Cast", pixels, to=TensorProto.FLOAT)

    def convolve(self, x: str, layer: Convolution, rectify: bool, **shape: Any) -> str:
        x = self.add("Conv", x, layer.filters, layer.biases, **shape)
        return self._watch(self.add("Relu", x) if rectify else x)

    def keep(self, operator: str, x: str, *inputs: Any, **attributes: Any) -> str:
        return self.add(operator, x, *inputs, **attributes)

    def pad(self, x: str, channels: int, side: int) -> str:
        ends = np.array([0, 0, 0, 0, 0, channels, side, side], np.int64)
        return self.keep("Pad", x, ends, *self.zero(x)) if channels or side else x

    def zero(self, x: str) -> list[Any]:
        return []

    def halve(self, x: str, channels: int) -> str:
        return self.add("AveragePool", x, kernel_shape=[2, 2], strides=[2, 2])

    def join(self, first: str, second: str) -> str:
        return self._watch(self.add("Relu", self.add("Add", first, second)))

    def leave(self, x: str) -> str:
        return x

    def _watch(self, x: str) -> str:
        self.watched.append(x)
        return x


class _Bytes(_Floats):
    """The same in 8 bits: a tensor ``q`` stands for ``scale * (q - zero)``."""

    def __init__(self, ranges: Array) -> None:
        super().__init__()
        self.ranges = iter(ranges)
        self.units: dict[str, tuple[Any, Any]] = {}

    def enter(self, pixels: str) -> str:
        self.units[pixels] = np.float32(1), np.uint8(0)
        return pixels

    def convolve(self, x: str, layer: Convolution, rectify: bool, **shape: Any) -> str:
        steps = np.abs(layer.filters).max(axis=(1, 2, 3)) / _LARGEST_WEIGHT
        # A filter that has died away still has a bias, which must fit 32 bits.
        steps = np.maximum(steps, np.abs(layer.biases) / self.units[x][0] / 2**24 + 1e-12)
        filters = np.rint(layer.filters / steps[:, None, None, None]).astype(np.int8)
        biases = np.rint(layer.biases / (steps * self.units[x][0])).astype(np.int32)
        weights = filters, steps.astype(np.float32), np.zeros(len(steps), np.int8)
        unit = self._next_unit()  # That of a rectified tensor starts at 0, and so clips.
        y = self.add("QLinearConv", x, *self.units[x], *weights, *unit, biases, **shape)
        self.units[y] = unit
        return y

    def keep(self, operator: str, x: str, *inputs: Any, **attributes: Any) -> str:
        y = self.add(operator, x, *inputs, **attributes)
        self.units[y] = self.units[x]
        return y

    def zero(self, x: str) -> list[Any]:
        return [self.units[x][1]]

    def halve(self, x: str, channels: int) -> str:
        # As a convolution of each channel with ones, which the runtime does six times as fast.
        ones = np.ones((channels, 1, 2, 2), np.int8), np.float32(0.25), np.int8(0)
        shape: dict[str, Any] = {"strides": [2, 2], "group": channels}
        return self.keep("QLinearConv", x, *self.units[x], *ones, *self.units[x], **shape)

    def join(self, first: str, second: str) -> str:
        unit, terms = self._next_unit(), (first, *self.units[first], second, *self.units[second])
        y = self.add("QLinearAdd", *terms, *unit, domain=_RUNTIME)
        self.units[y] = unit
        return y

    def leave(self, x: str) -> str:
        return self.add("DequantizeLinear", x, *self.units[x])

    def _next_unit(self) -> tuple[Any, Any]:
        low, high = next(self.ranges)
        return np.float32((high - low) / 255), np.uint8(round(-255 * low / (high - low)))


def resnet_graph(layers: Sequence[Convolution], matrix: Array, ranges: Array | None) -> bytes:
    """From ``pixels`` to (n, 128) features and a middle layer.

    The pixels are (n, 75, 75, 16) bytes: each square of four in turn, as RGBA.

    With the (low, high) ``ranges`` of its inner tensors the graph computes in 8 bits. Without, it
    computes in floats, and gives those tensors as further outputs.
    """
    graph = _Floats() if ranges is None else _Bytes(ranges)
    stem, *rest = layers
    # The stem has no padding, so the scaling of the pixels folds into it.
    filters = stem.filters / 256
    stem = Convolution(filters, stem.biases - filters.sum(axis=(2, 3)) @ _PIXEL_MEAN)
    # The stem's stride of 2 over pixels is a stride of 1 over squares of four, which runs faster.
    squares = np.pad(stem.filters, [(0, 0), (0, 1), (0, 1), (0, 1)]).reshape(-1, 4, 4, 2, 4, 2)
    stem = Convolution(squares.transpose(0, 3, 5, 1, 2, 4).reshape(-1, 16, 4, 4), stem.biases)
    x = graph.enter(graph.add("Transpose", "pixels", perm=[0, 3, 1, 2]))
    x = graph.convolve(x, stem, True)
    x, side = graph.keep("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2]), 35
    pairs = zip(rest[::2], rest[1::2], strict=True)
    for group, (channels, blocks) in enumerate(GROUPS):
        for block in range(blocks):
            first, second = next(pairs)
            halves = group > 0 and block == 0
            shape = {"strides": [2, 2]} if halves else {"pads": [1] * 4}
            y = graph.convolve(graph.convolve(x, first, True, **shape), second, False, pads=[1] * 4)
            if halves:
                x = graph.pad(
                    graph.halve(x, before := first.filters.shape[1]), channels - before, 0
                )
                y, side = graph.pad(y, 0, side // 2 - (side - 1) // 2), side // 2
            x = graph.join(x, y)
        if group == _MIDDLE_GROUP:
            bands = {"kernel_shape": [2, side], "strides": [2, side]}
            middle = graph.add("AveragePool", graph.leave(x), **bands)
    pooled = graph.add("Flatten", graph.add("GlobalAveragePool", graph.leave(x)))
    outputs = [graph.add("MatMul", pooled, matrix), middle, *graph.watched]
    pixels = helper.make_tensor_value_info("pixels", TensorProto.UINT8, ["n", 75, 75, 16])
    whole = helper.make_graph(graph.nodes, "resnet", [pixels], _floats(outputs), graph.constants)
    operators = [helper.make_opsetid("", 13), helper.make_opsetid(_RUNTIME, 1)]
    return bytes(
        helper.make_model(whole, opset_imports=operators, ir_version=8).SerializeToString()
    )


def yunet_graph(published: bytes, source: str) -> bytes:
    """From ``pixels``, (1, h, w, 3) uint8 RGB at multiples of 32, to three rows for each cell.

    They are its squared confidence, its box and its landmarks, finest cells first.
    """
    try:
        model = onnx.load_model_from_string(published)
    except DecodeError:
        model = onnx.ModelProto()
    heads = [[f"{head}_{s}" for s in _YUNET_STRIDES] for head in ("cls", "obj", "bbox", "kps")]
    if not {name for head in heads for name in head} <= {out.name for out in model.graph.output}:
        raise UsageError(f"{source} is not a YuNet model in ONNX form.")
    graph, inner = _Graph(), model.graph
    planes = graph.add("Cast", graph.add("Transpose", "pixels", perm=[0, 3, 1, 2]), to=1)
    graph.add("Gather", planes, np.array([2, 1, 0], np.int64), axis=1)
    graph.nodes[-1].output[0] = inner.input[0].name
    graph.nodes += inner.node
    is_face, is_object, boxes, points = (graph.add("Concat", *head, axis=1) for head in heads)
    outputs = _floats([graph.add("Mul", is_face, is_object), boxes, points])
    pixels = helper.make_tensor_value_info("pixels", TensorProto.UINT8, [1, "h", "w", 3])
    constants = [*inner.initializer, *graph.constants]
    inner.CopyFrom(helper.make_graph(graph.nodes, "yunet", [pixels], outputs, constants))
    return bytes(model.SerializeToString())


def _floats(names: Sequence[str]) -> list[onnx.ValueInfoProto]:
    return [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]
