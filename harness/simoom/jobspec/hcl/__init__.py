"""HCL2 as Nomad reads it. The grammar is python-hcl2's, and the meaning is here."""
