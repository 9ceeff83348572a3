"""XMPP: the connection, the stanza, and the embedded server."""
