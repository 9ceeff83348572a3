"""The command line. Modules here import heavy things inside commands, so that it starts quickly."""

from nbswarm.cli import (
    demo,
    swarm,
    training,
    predicting,
    evaluating,
    showing,
    tracing,
    models,
    datasets,
    accounts,
)  # noqa: F401, I001
from nbswarm.cli.app import main

__all__ = ["main"]
