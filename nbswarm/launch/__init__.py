"""Starting and stopping the server and the agents."""
