"""What an operator asks of AWS. Nothing here prints."""
