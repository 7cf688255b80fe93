"""The programs that clusters need from outside, and the cache that holds them."""
