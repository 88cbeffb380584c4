"""Who is asked, who may answer, and what the answers mean."""
