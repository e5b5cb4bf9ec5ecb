"""From a labelled file to a model folder. TensorFlow is imported once the input is checked."""
