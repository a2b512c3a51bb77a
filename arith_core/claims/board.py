"""All the claims, judged."""

from arith_core.claims import cho, nakasho, saxena
from arith_core.claims.evidence import Evidence
from arith_core.claims.verdicts import Row
from arith_core.training import Store

_PAPERS = {"saxena": saxena.rows, "cho": cho.rows, "nakasho": nakasho.rows}


def scoreboard(store: Store | None = None) -> list[Row]:
    """From the project's records and the user's own runs. Nothing is trained."""
    evidence = Evidence(store or Store())
    return [row._replace(paper=paper) for paper, rows in _PAPERS.items() for row in rows(evidence)]
