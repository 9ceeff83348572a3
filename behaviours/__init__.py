"""SPADE behaviours: the FIPA protocols, each written once, and the tasks built on them.

The protocols (messenger, initiator, responder, transfer, directory, subscription, contract_net)
work in any SPADE agent. The rest are the swarm's own tasks.
"""

from nbswarm.xmpp.litter import import_pyjabber_tidily

import_pyjabber_tidily()
