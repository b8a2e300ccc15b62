"""The black boxes that casetwin trains: scikit-learn learns them, and ONNX Runtime serves them."""
