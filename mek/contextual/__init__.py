"""The files of contextual encoders. Nothing here imports Keras."""
