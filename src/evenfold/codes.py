"""The registry of notices: each code, how much it matters, and the advice that goes with it.

Outputs choose their notices by severity and topic, so a new code is placed by its line here.
"""

from enum import Enum, IntEnum, auto
from typing import NamedTuple


class Severity(IntEnum):
    """How far a notice travels. Each goes wherever those before it go."""

    NOTE = auto()  # It is listed among the findings.
    DOUBT = auto()  # A report's answer points to it.
    GRAVE = auto()  # It is part of the answer.
    CAUTION = auto()  # It is on the model's card, and so in every export.
    LASTING = auto()  # No update of the model removes it.


class Topic(Enum):
    """What a notice is about, and so where a paper reports it."""

    DATA = auto()
    SIZE = auto()
    RESULTS = auto()


class Meaning(NamedTuple):
    """What holds for every notice with one code. The advice needs no option, unlike a remedy."""

    severity: Severity = Severity.NOTE
    topic: Topic = Topic.DATA
    advice: str = ""


_READING = """
    case date_order decimal_comma declared_missing empty_rows empty_unnamed encoding figures_as_text
    flags footer fractions hidden hours_and_minutes joined_units labelled_numbers limit merged
    missing_column missing_spellings pairs repeated_header repeated_names row_numbers rows_ignored
    second_header separator sheet spellings stray_cells text text_as_numbers thousands title totals
    two_headers unclear_dates unit unnamed value_labels
"""
_PREPARING = """
    assumed_time_unit category_code constant converted_time date dependent_censoring duplicate_rows
    empty event_label far_values follow_up_labels form_status free_text identifier joined_clusters
    joined_intervals joined_patients joined_records lookalike_rows lost_to_follow_up many_levels
    imputed_score
    missing_outcome missing_patient missing_time negative_time oversampled person_name rare_levels
    rare_values same_outcome taken_as_amounts unknown_outcome unnamed_levels untested_rows
"""
_PREDICTING = """
    contributions far_outside_range missing outside_range translated undecided unreadable
    unseen_level updated_model
    no_risk
"""
_STOPPING = """
    absent_columns bad_dictionary bad_formula bad_published_model
    bad_option bad_period bad_time bad_weights
    damaged_file dates empty_period
    far_horizon file_open file_taken folder_busy folder_of_another_kind folder_of_input
    folder_taken follow_up
    incomplete_plan intervals known_later late_entry leaking_gaps leaking_values long_table message
    mixed_time_units mixed_units more_columns near_horizon no_calculator no_equation no_folder
    no_header no_horizon no_points no_predictors no_target no_time no_time_unit
    not_a_folder
    not_classes not_for_follow_up
    not_for_paper not_replaceable not_stages odd_times one_class one_site open_quote
    other_columns other_time_unit other_unit overwrites_input part_of_result port_taken
    private_subgroup ragged_rows renamed_twice repeated_identifier run_died run_failed
    several_sheets site_is_identifier small_subgroups stray_outcome stray_words too_few_events
    too_few_rows too_large too_many_folds too_many_terms too_wide two_roles two_times two_units
    unclear_decimal unclear_end unclear_follow_up unknown_format unknown_name unknown_part
    unordered_class unreadable_column unsaved_formula wrong_suffix
"""

CODES: dict[str, Meaning] = {
    **dict.fromkeys(f"{_READING} {_PREPARING} {_PREDICTING} {_STOPPING}".split(), Meaning()),
    "shifted": Meaning(advice="Check their units and coding."),
    "sample_size": Meaning(topic=Topic.SIZE),
    "few_events": Meaning(topic=Topic.SIZE),
    "lower_discrimination": Meaning(topic=Topic.RESULTS),
    "informative_missing": Meaning(topic=Topic.RESULTS),
    "impossible_values": Meaning(Severity.DOUBT),
    "missing_code": Meaning(Severity.DOUBT),
    "two_groups": Meaning(Severity.DOUBT),
    "small_class": Meaning(Severity.DOUBT, Topic.SIZE),
    "small_sample": Meaning(Severity.DOUBT, Topic.SIZE),
    "even_classes": Meaning(Severity.GRAVE),
    "other_codes": Meaning(Severity.GRAVE),
    "other_units": Meaning(Severity.GRAVE),
    "calibration_slope": Meaning(Severity.GRAVE, Topic.RESULTS),
    "ranks_backwards": Meaning(Severity.GRAVE, Topic.RESULTS),
    "times_in_doubt": Meaning(Severity.GRAVE),
    "unscored_rows": Meaning(Severity.GRAVE, Topic.RESULTS),
    "dominant_predictor": Meaning(
        Severity.GRAVE, Topic.RESULTS, "Make sure that it is known at the time of prediction."
    ),
    "horizon_not_reached": Meaning(Severity.CAUTION, Topic.RESULTS),
    "miscalibrated": Meaning(Severity.CAUTION, Topic.RESULTS),
    "training_rows": Meaning(Severity.CAUTION, advice="Validate it on other patients."),
    "censoring_ignored": Meaning(Severity.LASTING),
    "kept_leak": Meaning(Severity.LASTING),
}


def meaning(code: str) -> Meaning:
    """Look a code up. One that only an earlier version gave is a note."""
    return CODES.get(code, Meaning())
