"""What is raised in place of a score."""


# Neither a TypeError nor an AttributeError: DeepEval answers those by asking again without the schema.
class JudgeError(RuntimeError):
    """The judge gave nothing that can be scored."""


class NoScoreError(JudgeError):
    """The cause lies with one case or one reply, so `evaluate()` saves that result as an error and goes on."""
