"""Figures and widgets: a module for each study, and here the calls that put results on a notebook's page."""

from arith_core.viz._widgets import live
from arith_core.viz.page import (
    by_setting,
    conclude,
    cost,
    median,
    provenance,
    run_table,
    show,
    spread,
    spread_table,
    text_table,
)

__all__ = [
    "by_setting",
    "conclude",
    "cost",
    "live",
    "median",
    "provenance",
    "run_table",
    "show",
    "spread",
    "spread_table",
    "text_table",
]
