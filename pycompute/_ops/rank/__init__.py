"""Filters that pick a pixel of each neighbourhood by its rank: the least, middle or greatest."""
