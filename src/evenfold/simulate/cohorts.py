"""The three cohorts. Column names and class counts follow the papers; all the rest is invented."""

from evenfold.simulate.generator import Blueprint, Count, Flag, Measure, SimulatedCohort

_MISSED_ABORTION = Blueprint(
    "missed abortion",
    "outcome",
    {"missed abortion": 249, "normal": 112},
    {
        "age": Measure(29, 0.15, (0.6, 0)),
        "ethnicity": Flag((0.2, 0.15), ("majority", "minority")),
        "births": Count((0.9, 0.6)),
        "previous_abortions": Count((0.8, 0.35)),
        "cesarean_section": Flag((0.25, 0.15)),
        "infection": Flag((0.3, 0.1)),
        "thyroid_test": Flag((0.25, 0.08), ("normal", "abnormal")),
    },
)

_PREECLAMPSIA = Blueprint(
    "preeclampsia",
    "diagnosis",
    {
        "healthy": 374,
        "preeclampsia": 7,
        "gestational hypertension": 6,
        "chronic hypertension": 5,
        "superimposed preeclampsia": 5,
        "severe preeclampsia": 5,
    },
    {
        "maternal_age": Measure(28, 0.18, (0, 0.3, 0.3, 1, 1, 0.4)),
        "arm_circumference": Measure(26, 0.11, (0, 0.4, 0.4, 0.6, 0.6, 0.4)),
        "haemoglobin": Measure(11.6, 0.09),
        "systolic": Measure(112, 0.09, (0, 2.4, 2.2, 2.5, 3, 3.8)),
        "diastolic": Measure(73, 0.1, (0, 2.1, 2, 2.2, 2.6, 3.3)),
        "urine_protein": Flag((0.04, 0.85, 0.05, 0.05, 0.85, 0.95)),
        "parity": Count((1.1, 0.7, 0.9, 1.6, 1.6, 0.7)),
        "birth_interval": Measure(40, 0.5, (0, 0.4, 0.2, 0.2, 0.4, 0.4)),
        "height": Measure(154, 0.035),
        "weight": Measure(58, 0.17, (0, 0.6, 0.6, 0.9, 0.9, 0.7)),
        "history_of_preeclampsia": Flag((0.03, 0.3, 0.08, 0.08, 0.3, 0.35)),
        "history_of_diabetes": Flag((0.04, 0.1, 0.1, 0.15, 0.15, 0.1)),
        "history_of_hypertension": Flag((0.05, 0.15, 0.2, 0.85, 0.85, 0.2)),
        "mean_arterial_pressure": lambda c: (c["systolic"] + 2 * c["diastolic"]) / 3,
    },
)

_GOUT = Blueprint(
    "gout",
    "stage",
    {"asymptomatic": 133, "acute": 281, "intercritical": 1993, "chronic": 1955},
    {
        "sex": Flag((0.08, 0.03, 0.03, 0.02), ("male", "female")),
        "age": Measure(44, 0.27, (-0.6, -0.1, 0, 0.5)),
        "smoking": Flag((0.3, 0.4, 0.4, 0.45)),
        "pain_score": Count((0.1, 4.5, 0.8, 1.3)),
        "joint_tenderness": Count((0.03, 1.6, 0.25, 0.5)),
        "joint_swelling": Count((0.03, 1.4, 0.15, 0.6)),
        "systolic": Measure(133, 0.12, (-0.1, 0, 0, 0.25)),
        "diastolic": Measure(85, 0.13),
        "height": Measure(174, 0.035),
        "weight": Measure(82, 0.16),
        "bmi": lambda c: c["weight"] / (c["height"] / 100) ** 2,
        "heart_rate": Measure(79, 0.14, (0, 0.3, 0, 0)),
        "uric_acid_umol_l": Measure(470, 0.22, (0.3, 0.1, -0.1, 0.2)),
        "alt": Measure(29, 0.55),
        "ast": Measure(22, 0.35),
        "ast_alt_ratio": lambda c: c["ast"] / c["alt"],
        "glucose": Measure(101, 0.14, (-0.2, 0, 0, 0.15)),
        "sport_before_gout": Flag(0.4),
        "sport_after_gout": Flag((0.4, 0.25, 0.35, 0.25)),
        "alcohol": Flag((0.5, 0.7, 0.65, 0.7)),
        "triglycerides": Measure(160, 0.5),
        "total_cholesterol": Measure(190, 0.2),
        "blood_urea_nitrogen": Measure(14, 0.3, (-0.1, 0, 0, 0.25)),
        "serum_creatinine": Measure(0.95, 0.18, (-0.1, 0, 0, 0.3)),
        "uric_acid_mg_dl": lambda c: c["uric_acid_umol_l"] / 59.48,
        "creatinine_clearance": lambda c: (
            (140 - c["age"].clip(max=100)) * c["weight"] / (72 * c["serum_creatinine"])
        ),
        "gfr": lambda c: 175 * c["serum_creatinine"] ** -1.154 * c["age"] ** -0.203,
        "urine_creatinine": Measure(130, 0.45),
        "urine_uric_acid": Measure(45, 0.45),
        "urine_ph": Measure(5.8, 0.1),
        "uric_acid_excretion": lambda c: (
            (100 * c["urine_uric_acid"] * c["serum_creatinine"])
            / (c["uric_acid_mg_dl"] * c["urine_creatinine"])
        ),
        "age_at_onset": lambda c: c["age"] * 0.85,
        "years_of_history": Measure(4, 0.6, (-1.6, -0.5, -0.2, 0.9)),
        "family_history": Flag((0.12, 0.2, 0.2, 0.27)),
        "hospital_visits": Count((1, 1.5, 3, 4)),
        "months_under_care": Measure(9, 0.6, (-0.4, -0.6, 0.1, 0.2)),
        "gout_score": Count((1.5, 9, 8, 12)),
        "waist": Measure(96, 0.09, (-0.1, 0, 0, 0.15)),
        "hip": Measure(103, 0.06),
    },
)


def missed_abortion(rows: int | None = None, *, seed: int = 0) -> SimulatedCohort:
    """Simulate the SMOTE-ENN paper's cohort: 7 columns; by default 249 cases and 112 normal.

    Examples
    --------
    >>> cohort = missed_abortion()
    >>> cohort.frame[cohort.target].value_counts().to_dict()
    {'missed abortion': 249, 'normal': 112}
    """
    return _MISSED_ABORTION.draw(rows, seed)


def preeclampsia(rows: int | None = None, *, seed: int = 0) -> SimulatedCohort:
    """Simulate the FHR-KNN paper's cohort: 14 columns; by default classes of 374/7/6/5/5/5."""
    return _PREECLAMPSIA.draw(rows, seed)


def gout(rows: int | None = None, *, seed: int = 0) -> SimulatedCohort:
    """Simulate the gout paper's cohort: 39 columns; by default classes of 133/281/1993/1955."""
    return _GOUT.draw(rows, seed)
