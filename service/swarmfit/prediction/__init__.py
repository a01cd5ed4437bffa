"""Prediction with a trained model, and its export as ONNX or as an archive."""
