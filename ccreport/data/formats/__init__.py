"""One module for each family of formats, imported only when a file needs it."""
