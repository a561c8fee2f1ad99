"""A model in forms that need no Python: a calculator, a workbook, SQL and a points score."""
