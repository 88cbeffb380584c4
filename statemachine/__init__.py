"""The program that writes `recruit.asl.json`. `make definition` runs it, and a test checks that the two agree."""
