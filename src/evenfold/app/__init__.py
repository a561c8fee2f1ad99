"""`evenfold app`: the command's options, notices and results, as pages on the user's computer.

A `jobs.Job` is a folder with a table and some options, under their Python keywords. `question` and
`matching` turn forms into options, `options` does the same for a notice's remedies, and `runs`
gives each job a process, in which `work` does what the command would. Nothing here computes a
result. `guard` stands before every route of `views`.
"""
