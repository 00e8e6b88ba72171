"""Readers of other simulators' scenarios."""
