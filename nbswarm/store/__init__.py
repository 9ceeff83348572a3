"""What the swarm keeps on disk. Every format has a version."""
