"""Evaluate statements at small sizes. Nothing here shares logic with the kernel or the compiler."""
