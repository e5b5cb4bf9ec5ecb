"""How far to trust a prediction or a score."""
