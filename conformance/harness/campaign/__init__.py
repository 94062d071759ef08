"""Random scenarios, simulated whole and then put to Hadoop."""
