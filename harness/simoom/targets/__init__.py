"""The clusters that a scenario can run on."""
