"""Writes a saved model in other forms."""
