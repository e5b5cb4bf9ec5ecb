"""Trains ELMo and CoVe encoders. TensorFlow is imported once the input is checked."""
