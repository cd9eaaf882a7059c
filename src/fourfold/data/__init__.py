"""What cells mean, the input rules, and checked rows."""
