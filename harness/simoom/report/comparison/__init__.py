"""Two runs of one scenario side by side, compared by what happened and not by IDs or times."""
