"""One module or package for each check. docs/extending.md says how to add one."""
