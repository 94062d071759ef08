"""Compares yarnsim with the real Hadoop ResourceManager."""
