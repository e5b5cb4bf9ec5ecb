"""Benchmarks on corpora with nested entities, in other languages, and of whole documents."""
