"""Whole documents: reading them, cutting them into sentences, and predicting on them."""
