"""`simoom snapshot`: a live cluster, read with GET requests alone, as files that a drill takes."""
