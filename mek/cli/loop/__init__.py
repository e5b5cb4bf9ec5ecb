"""The commands of the labelling loop."""
