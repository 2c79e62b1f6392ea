"""Whole ONNX models, beside onnxruntime and OpenVINO."""
