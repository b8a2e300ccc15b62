"""The reasoning: tables in, assessments out."""
