"""Reading and writing users' tables. Start at `reader.py`."""
