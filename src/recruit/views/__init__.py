"""How runs are shown. Nothing here calls AWS, and what users wrote is never read as markup."""
