"""The files of contextual encoders, and their cached vectors. Nothing here imports Keras."""
