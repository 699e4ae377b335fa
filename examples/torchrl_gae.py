"""torchrl's generalised advantage estimates are subjects of `td-return` as they are.

lemmacheck check examples/torchrl_gae.py:serial --claim td-return
lemmacheck check torchrl.objectives.value.functional:vec_generalized_advantage_estimate --claim td-return
"""

from torchrl.objectives.value import functional

serial = functional.generalized_advantage_estimate
vectorised = functional.vec_generalized_advantage_estimate
