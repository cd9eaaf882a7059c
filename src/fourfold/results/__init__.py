"""What the analyses find, as frozen values without words."""
