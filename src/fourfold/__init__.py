"""How good is a binary classifier, really?"""

__version__ = "0.1.0"
