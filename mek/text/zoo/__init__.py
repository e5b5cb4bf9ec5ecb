"""The labelled files of entailment, question answering, semantic roles and coreference."""
