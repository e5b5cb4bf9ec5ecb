"""What training knows of the zoo's tasks, beyond their codecs."""
