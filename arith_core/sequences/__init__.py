"""IntSeqBERT on the OEIS: a number as its magnitude and its residues (Nakasho)."""

from arith_core.sequences.config import SequencesConfig
from arith_core.sequences.corpus import Corpus, load_corpus
from arith_core.sequences.features import encode_terms
from arith_core.sequences.oeis_files import read_keywords, read_names, read_stripped
from arith_core.sequences.spectrum import totient_ratio

__all__ = [
    "Corpus",
    "SequencesConfig",
    "encode_terms",
    "load_corpus",
    "read_keywords",
    "read_names",
    "read_stripped",
    "totient_ratio",
]
