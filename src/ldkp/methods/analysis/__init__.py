"""A document analysed once into arrays, for every method that ranks candidate phrases."""
