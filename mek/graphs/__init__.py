"""Builds ONNX graphs, and runs them in ONNX Runtime."""
