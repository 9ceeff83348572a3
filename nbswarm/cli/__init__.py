"""The command line. Modules here import heavy things inside commands, so that it starts quickly."""

from nbswarm.cli import (  # noqa: F401, I001 (in the order of --help)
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
)
from nbswarm.cli.app import main

__all__ = ["main"]
