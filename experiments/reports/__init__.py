"""The tables and plots that the notebooks show."""
