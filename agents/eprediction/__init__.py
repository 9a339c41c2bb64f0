"""Conformal e-prediction."""
