"""Finding bugs that no scenario describes, and shrinking them."""
