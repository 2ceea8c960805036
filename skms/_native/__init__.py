"""Compiled geometry: cutting rows into cells, and searching and shifting among them."""
