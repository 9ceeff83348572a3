"""One SPADE agent per role: its state, and the behaviours that it runs."""

from nbswarm.xmpp.litter import import_pyjabber_tidily

import_pyjabber_tidily()
