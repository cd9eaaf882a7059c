"""`fourfold app`: the analyses in a browser, on the user's own machine. It holds no statistics."""
