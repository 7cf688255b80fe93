"""`simoom report --issue`: a failed run on Nomad, as steps that need no Simoom."""
