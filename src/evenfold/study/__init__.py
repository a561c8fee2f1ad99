"""Comparing recipes on one cohort, on real patients only.

`candidates` lists what is to be fitted, and `designs` says to which rows. `fit` does the fitting,
and `assess` draws the choice, the estimates and the verdict from the held-out predictions. `run`
takes those steps in turn, and keeps what they found in a `record`.
"""
