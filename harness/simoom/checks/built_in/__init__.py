"""One module for each check, with a function of the same name. What they share lies above."""
