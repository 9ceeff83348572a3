"""The command line. Modules here import heavy things inside commands, so that it starts quickly."""

from nbswarm.cli import swarm, training, predicting, evaluating, models, datasets, accounts  # noqa: F401, I001
from nbswarm.cli.app import main

__all__ = ["main"]
