"""The hand-written cases, and the traffic that turns each into a conversation with Hadoop."""
