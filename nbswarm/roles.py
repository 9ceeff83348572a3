"""The roles that an account can have."""

from typing import Literal, get_args

Service = Literal["coordinator", "data-server", "miner", "classifier", "gateway"]
Guest = Literal["user", "predict-only", "site"]
Role = Literal[Service, Guest]

SERVICES: tuple[Service, ...] = get_args(Service)
