"""The claims `td-loss` and `td-return`: a function of tensors against the right answer."""
