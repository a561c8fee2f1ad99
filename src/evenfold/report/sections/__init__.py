"""The parts of a report, each a function of part of a record."""
