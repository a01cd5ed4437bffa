"""Population-based minimizers over a box-bounded search space, independent of datasets and models.

`loop.run_search` drives every optimizer. Each algorithm is one module, with its parameters and an ask/tell class, and
is listed in `registry`. Positions are float32. A generation's update is one fused kernel that takes its random numbers
as arguments, so a test can feed the same numbers to a plain loop over the published equations.
"""
