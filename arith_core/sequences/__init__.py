"""IntSeqBERT on the OEIS (Nakasho).

The paper, in reading order: `features`, `model`, `task`, `scoring`, `solver/`, `answers`, `spectrum`, and the settings
in `study`. Its data is in `oeis/`. Past the paper: `extended/` (a better network and solver), `own/` (a user's
sequences) and `predictor/` (all that only `arith next` needs).
"""

from arith_core.sequences.extended.robust import solve
from arith_core.sequences.extended.shipped import shipped_network
from arith_core.sequences.extended.study import SequencesConfig
from arith_core.sequences.features import encode_terms
from arith_core.sequences.inputs import model_input
from arith_core.sequences.oeis.at_hand import load_corpus
from arith_core.sequences.oeis.corpus import Corpus
from arith_core.sequences.oeis.files import read_keywords, read_names, read_stripped
from arith_core.sequences.oeis.synthetic import classic_sequences
from arith_core.sequences.predictor.candidates import next_terms
from arith_core.sequences.predictor.embedding import embed_sequences
from arith_core.sequences.predictor.ranking.study import RankerConfig
from arith_core.sequences.predictor.reading.formats import read_sequences
from arith_core.sequences.predictor.reasons.checker import is_true
from arith_core.sequences.predictor.verdict import Candidate
from arith_core.sequences.solver.belief import Belief
from arith_core.sequences.solver.noise import noisy_belief
from arith_core.sequences.solver.published import solve_published
from arith_core.sequences.spectrum import information_gain, totient_ratio

__all__ = [
    "Belief",
    "Candidate",
    "Corpus",
    "RankerConfig",
    "SequencesConfig",
    "classic_sequences",
    "embed_sequences",
    "encode_terms",
    "information_gain",
    "is_true",
    "load_corpus",
    "model_input",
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
