"""Sorts a tagger's mistakes into kinds, and shows any model's in a page."""
