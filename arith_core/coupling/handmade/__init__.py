"""Theorem 4.1: a one-layer, four-head decoder that adds exactly, with its weights set by hand."""
