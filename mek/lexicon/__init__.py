"""Term lists: reading them, and finding their terms in tokenised text."""
