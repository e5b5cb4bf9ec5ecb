"""The labelling loop: score little data, find its wrong labels, and choose what to label next."""
