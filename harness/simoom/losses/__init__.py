"""`drill --lose`: what all the jobs of a cluster come to when a node, or a set of them, is lost."""
