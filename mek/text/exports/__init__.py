"""The records that labelling tools export, rewritten in the forms that the readers know."""
