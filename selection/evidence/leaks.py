"""Does the design read the label itself, from a flag or a set-point that was logged beside the sensors?"""

from ...core.text import listed
from ...core.validation.evidence import EvidenceCheck
from ...data.cycles.label_leaks import DROP_FLAGS, flags_among, flags_in_words, leaks_label
from .chosen_design import ChosenDesign, Topic

LEAKS = Topic("leaks", "Copies of the label")


def leaks(subject: ChosenDesign) -> EvidenceCheck:
    """A measurement may separate the classes perfectly. That earns a caution, and leaves the verdict."""
    cycles, catalog = subject.cycles, subject.problem.catalog
    switches = {name for name, sensor in subject.study.sensors.items() if sensor.switch}
    exempt = {name for sensor in catalog.sensors if sensor.name in switches for name in sensor.features}
    read = [catalog.features[column] for column in subject.design.model.features_read()]
    flags = flags_among(cycles, (name for name in cycles.features if name not in exempt))
    # A flag that is set midway through a cycle has a mean of any value, but its other statistics tell.
    signals = dict(zip(catalog.features, subject.statistics.signals, strict=True))
    channels = set() if subject.statistics.guessed else {signals[name] for name in flags}
    if used := [name for name in read if name in flags or signals[name] in channels]:
        return LEAKS.refuted(
            f"{flags_in_words(flags)} The design reads {listed(used)}, which nothing will set in service.",
            DROP_FLAGS,
        )
    if flags:
        return LEAKS.caution(f"{flags_in_words(flags)} The design does not read that.")
    measured = (name for name in read if name not in exempt)
    if perfect := [name for name in measured if leaks_label(cycles.columns([name])[:, 0], cycles.fault)]:
        return LEAKS.caution(
            f"The label can be told without error from {listed(perfect)}, whose values vary as measurements "
            "do. Make sure that they were measured, and not worked out from the label, nor the label from "
            "them."
        )
    return LEAKS.passed("No feature restates the label.")
