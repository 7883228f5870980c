"""ONNX Runtime, which runs every network. This is the only module that imports it."""

import os
from typing import Any

# Official builds report usage to their maker unless this is set before the library loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as _state

onnxruntime.disable_telemetry_events()  # On Windows, and where the caller imported it first.

Session = Any
ERRORS: tuple[type[Exception], ...] = (
    _state.Fail,
    _state.InvalidArgument,
    _state.InvalidGraph,
    _state.InvalidProtobuf,
    _state.NotImplemented,
    _state.RuntimeException,
    RuntimeError,
)
"""What it raises for a network that it cannot load or run. They have no common base."""


def open_session(graph: bytes) -> Session:
    """A network that any number of threads may run at once, each call on its caller's thread.

    Photos are spread over the cores instead, which wastes less and is safe across a fork.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # Errors are raised, and need not be printed as well.
    options.enable_mem_pattern = False  # It would keep a plan for each size of photo.
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
