"""Clusters of containers, for the reference system and for real Nomad alike."""
