"""What `mek demo` trains on: a small sample, and vectors for it."""
