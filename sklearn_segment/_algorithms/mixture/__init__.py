"""Mixtures of normal and categorical columns, fitted by EM."""
