"""Models, predictions and conversations, laid out for people."""
