"""FIPA-ACL: the envelope of a message, and the types of its content."""
