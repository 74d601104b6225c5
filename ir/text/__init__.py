"""NIR as text: the syntax of `nir_print`, with additions for what that loses."""
