"""Comparing recipes on one table, on real patients only.

`cohort` settles what is predicted from what, with `findings` about the table. `plan` lists the
candidates from the `catalogue`. `folds` says which fits are needed, `runner` has `executors` do
them, and `calibration` turns their output into `Results`. `evaluation` and `verdict` are pure
functions of those, and `final` refits the winner as a `Model`.
"""
