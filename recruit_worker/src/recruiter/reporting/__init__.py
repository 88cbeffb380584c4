"""What a run tells of itself: while it is going, once it has ended, and in a line."""
