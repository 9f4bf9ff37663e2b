"""Whether a version is a win. `rule` decides from the figures, and the other modules measure them.

Only the rule is exported here, since reading a stored run should not have to load SciPy.
"""

from skilltune.verdict.rule import claim_of, needed_p_value, objection, passes_gate

__all__ = ["claim_of", "needed_p_value", "objection", "passes_gate"]
