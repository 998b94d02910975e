"""The tests of fit: score tests along chosen directions, and their p-values."""
