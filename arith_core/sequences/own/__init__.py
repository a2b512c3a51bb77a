"""The user's own sequences as a corpus."""
