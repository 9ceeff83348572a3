"""A user's agent. nbswarm.client gives it a Python face."""

from nbswarm.agents.base import SwarmAgent


class ClientAgent(SwarmAgent):
    """It only asks. The one thing that it serves is the chunks of a file that it is uploading."""

    async def role_of(self, jid: str) -> str | None:
        return None
