"""Scenarios that run through the agents."""
