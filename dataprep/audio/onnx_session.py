"""Open a model with ONNX Runtime, on the CPU."""

from typing import Any


def open_session(model: str | bytes, threads: int = 1) -> Any:
    """From a path or a file's bytes. One thread is the rule, since each core has a worker of its own."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # it would plan anew for each length
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # idle threads leave their cores
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
