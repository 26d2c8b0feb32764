"""The words by which columns and parts of file names tell what they are."""

import re


def _words(words: str) -> re.Pattern[str]:
    """Matches a name in which one of these stands as a word: `run`, `Run ID`, `testRun`, `run12`."""
    return re.compile(rf"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:{words})(?![a-z])")


HEALTHY = re.compile(r"(ok|healthy|normal|good|base(line)?|nominal|none|pass|no.?fault|i\.?o\.?)[ _-]?\d*")
HEALTHY_INITIALS = ("h", "n")
LABEL = _words("label|state|status|fault|faulty|failure|class|condition|health|target|outcome|defect|anomaly")
UNIT = _words(r"u(?=\d)|unit|act|actuator|machine|engine|rig|serial|sn|dut|asset|specimen|device")
RUN = _words(r"r(?=\d)|run|test|trial|session|batch|experiment|recording|setup|lot")
DAYS = (_words("date|day"), _words("session|sitting"), _words("shift"))
"""The surest first."""
CYCLE = _words("cycle|stroke|shot|group|rep|repeat|step")
TRIAL = _words("trial|repetition|sweep|pass|event")
TIME = _words("t|time|timestamp|date|datetime|recorded|x_value|sample|index|seconds|id|no")
CONTEXT = _words(
    "ambient|room|board|internal|humidity|operator|shift|day|setpoint|set(?=.)|profile|mode|setting"
)
STATISTIC = re.compile(
    r"(.+?)[_. -]+(mean|avg|average|median|var|variance|std|stdev|sd|skew|skewness|kurt|kurtosis|min|max|rms"
    r"|peak_to_peak|p2p|ptp|peak|crest|slope|range)",
    re.IGNORECASE,
)
