"""What each date should hold, worked out from what was asked, what the teams answered and what their workers logged.

It imports nothing of the product and reads none of its records, so that the two cannot share a mistake.
"""
