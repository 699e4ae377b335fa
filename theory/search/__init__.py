"""Certificate search. Nothing here is trusted: the kernel checks every certificate in exact arithmetic."""
