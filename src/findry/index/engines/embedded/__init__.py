"""The engine of one machine: an inverted index in memory-mapped arrays.

A search must count its matches among what one viewer may read, so it reads whole lists of postings. NumPy does that
at about a nanosecond each, for a word that was never asked before too, and all processes share the mapped files.
"""
