"""The options of a federated job."""

from typing import Annotated

from msgspec import Meta, Struct


class FederationOptions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    federated: Annotated[
        bool, Meta(description="Use the private sites that hold SOURCE; their rows stay with them")
    ] = False
