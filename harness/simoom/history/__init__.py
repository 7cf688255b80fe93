"""The record of a run: the only thing that steps and checks share."""
