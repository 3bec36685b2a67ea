"""Fitted models as values: how rows become coordinates, and coordinates segments."""
