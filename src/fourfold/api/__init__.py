"""The public functions and classes, which `fourfold` exports."""
