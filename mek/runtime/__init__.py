"""The model folder, and prediction from it on ONNX Runtime. Nothing here imports TensorFlow."""
