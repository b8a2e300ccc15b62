"""ONNX Runtime, on one thread and with its telemetry off."""

import os
from typing import Any


def open_session(model: bytes) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, when the library loads
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # its errors quote values, and reach us as exceptions anyway
    options.enable_cpu_mem_arena = False  # an arena would keep the largest batch's memory, for each model
    options.enable_mem_pattern = False
    options.add_session_config_entry("session.load_model_format", "ONNX")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
