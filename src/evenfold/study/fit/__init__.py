"""Fitting every candidate to every split, on any executor, and refitting the one chosen."""
