"""Conditions over a clip's fields, such as `up_votes >= 2 and accent in ["x", "y"]`."""

from dataprep.conditions.condition import Condition, check_names, parse_condition
from dataprep.conditions.values import as_number

__all__ = ["Condition", "as_number", "check_names", "parse_condition"]
