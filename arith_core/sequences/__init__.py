"""IntSeqBERT on the OEIS (Nakasho), and a next-term predictor that adds exact guessers to it."""

from arith_core.sequences.config import SequencesConfig
from arith_core.sequences.corpus import Corpus, load_corpus
from arith_core.sequences.embedding import embed_sequences
from arith_core.sequences.features import encode_terms
from arith_core.sequences.oeis_files import read_keywords, read_names, read_stripped
from arith_core.sequences.predictor import Candidate, next_terms
from arith_core.sequences.ranking.config import RankerConfig, shipped_network
from arith_core.sequences.reading.formats import read_sequences
from arith_core.sequences.solver.belief import Belief
from arith_core.sequences.solver.noise import noisy_belief
from arith_core.sequences.solver.published import solve_published
from arith_core.sequences.solver.robust import solve
from arith_core.sequences.spectrum import totient_ratio
from arith_core.sequences.synthetic import classic_sequences

__all__ = [
    "Belief",
    "Candidate",
    "Corpus",
    "RankerConfig",
    "SequencesConfig",
    "classic_sequences",
    "embed_sequences",
    "encode_terms",
    "load_corpus",
    "next_terms",
    "noisy_belief",
    "read_keywords",
    "read_names",
    "read_sequences",
    "read_stripped",
    "shipped_network",
    "solve",
    "solve_published",
    "totient_ratio",
]
