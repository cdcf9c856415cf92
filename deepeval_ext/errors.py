"""What is raised in place of a score, or of a command's answer."""


class UsageError(ValueError):
    """What was asked cannot be done with the files and options that were given. The message is one line."""


# Neither a TypeError nor an AttributeError: DeepEval answers those by asking again without the schema.
class JudgeError(RuntimeError):
    """The judge gave nothing that can be scored."""


class NoScoreError(JudgeError):
    """The cause lies with one case or one reply, so `evaluate()` saves that result as an error and goes on."""
