"""The figures. Only `svg` imports matplotlib: the others draw on the canvas that they are handed."""
