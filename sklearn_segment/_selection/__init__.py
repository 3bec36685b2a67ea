"""Choosing the number of segments, and judging whether gaps part them."""
