"""The interaction protocols as plain state machines: no I/O, no clock, no asyncio.

Each takes events, and the time where it matters, and says what to do. The behaviours of the same
names are thin shells over them.
"""
