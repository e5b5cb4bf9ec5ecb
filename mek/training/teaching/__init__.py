"""Lets a slow, accurate model label raw text, and trains a fast one on its answers."""
