"""Records as documents, and documents as files.

A `document` is sections of text, `tables` and `figures`, each of which has its numbers. `sections`
words the parts of a report, `study` and `validation` put them in order, and `render` turns any
document into a file. Nothing here computes a statistic.
"""
