"""Conformal predictive distributions for a batch."""
