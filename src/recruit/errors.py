"""Errors that end the command with one line and no traceback."""


class Problem(Exception):
    exit_code = 1


class Usage(Problem):
    exit_code = 2
