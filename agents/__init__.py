"""One SPADE agent per role: its state, and the behaviours that it runs."""
