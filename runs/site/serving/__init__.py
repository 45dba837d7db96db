"""Language models: the kernels of one layer, with the surveys' timings of them."""
