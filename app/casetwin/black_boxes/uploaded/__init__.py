"""A black box in an ONNX or skops file, which is only ever opened in a child process."""
