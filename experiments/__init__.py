"""Data sets, settings and measurements. The `mek` package knows nothing of these."""
