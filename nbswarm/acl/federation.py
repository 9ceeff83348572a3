"""The options of a federated job."""

import math
from typing import Annotated

from msgspec import Meta, Struct

from nbswarm.errors import BadInput


class FederationOptions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    federated: Annotated[
        bool, Meta(description="Use the private sites that hold SOURCE; their rows stay with them")
    ] = False
    sites: Annotated[
        list[str], Meta(description="Use these sites only, as A,B (default: all that hold SOURCE)")
    ] = []
    min_sites: Annotated[
        int | None, Meta(description="Go on without missing sites, if this many are left")
    ] = None
    deadline: Annotated[
        float | None, Meta(description="Seconds that a site has for each step, or to come back")
    ] = None
    forget: Annotated[
        list[str], Meta(description="A site that has gone for good: no longer expect it")
    ] = []

    def check(self) -> None:
        if not self.federated and self != FederationOptions():
            raise BadInput("--sites, --min-sites, --deadline and --forget need --federated")
        if self.min_sites is not None and self.min_sites < 1:
            raise BadInput(f"--min-sites must be 1 or more, not {self.min_sites}")
        if self.deadline is not None and not 0 < self.deadline < math.inf:
            raise BadInput(f"--deadline must be a number of seconds above 0, not {self.deadline}")


def site_names(given: list[str]) -> set[str]:
    return {name.strip() for text in given for name in text.split(",")} - {""}
