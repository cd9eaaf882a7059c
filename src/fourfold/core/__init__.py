"""Input rules, checked rows and the kernels that sort and scan them."""
