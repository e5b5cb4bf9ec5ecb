"""The figures of McCann et al. (2017), "Learned in Translation", for CoVe, and of Peters et al.
(2018), "Deep Contextualized Word Representations", for ELMo. All are percentages."""

# Dev accuracy of the biattentive classifier. CoVe-S is trained on Multi30k, and CoVe-L on WMT.
COVE_COLUMNS = ("Random", "GloVe", "+ n-grams", "+ CoVe-S", "+ CoVe-M", "+ CoVe-L")
COVE = {
    "TREC-6": (88.9, 94.9, 94.7, 94.7, 95.1, 95.8),
    "TREC-50": (81.9, 89.2, 89.8, 89.6, 89.6, 90.5),
    "SST-2": (84.2, 88.4, 90.1, 89.0, 90.9, 91.1),
    "SST-5": (48.6, 53.5, 52.2, 54.0, 54.7, 54.5),
    "IMDb": (88.4, 91.1, 91.3, 90.6, 91.6, 91.7),
}

# Dev scores. The comparison of layers and that of placements are from separate runs.
MIXING_COLUMNS = (
    "Baseline", "Last layer", "All, λ=1", "All, λ=0.001", "At input", "At input and output",
    "At output",
)  # fmt: skip
MIXING = {
    "SQuAD": (80.8, 84.7, 85.0, 85.2, 85.1, 85.6, 84.8),
    "SNLI": (88.1, 89.1, 89.3, 89.5, 88.9, 89.5, 88.7),
    "SRL": (81.6, 84.1, 84.6, 84.8, 84.7, 84.3, 80.9),
}

# Accuracy of a linear map to parts of speech, and F1 of the nearest sense's mean.
PROBE_COLUMNS = ("Layer 1", "Layer 2")
PROBES = {
    "ELMo, parts of speech": (97.3, 96.8),
    "CoVe, parts of speech": (93.3, 92.8),
    "ELMo, senses": (67.4, 69.0),
    "CoVe, senses": (59.4, 64.7),
}

# On the full training sets, with roles and coreference on OntoNotes. ELMo's are test scores, and
# CoVe's dev scores of the biattentive network on GloVe, alone and with CoVe-L.
ZOO = {
    "SNLI": {"Baseline": 88.0, "+ ELMo": 88.7},
    "SNLI, biattentive": {"Baseline": 87.7, "+ CoVe": 87.9},
    "SQuAD": {"Baseline": 81.1, "+ ELMo": 85.8},
    "Roles": {"Baseline": 81.4, "+ ELMo": 84.6},
    "Coreference": {"Baseline": 67.2, "+ ELMo": 70.4},
}
