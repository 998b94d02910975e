"""The cross-check: R recomputes a validation from its raw inputs, and the two sides are compared."""
