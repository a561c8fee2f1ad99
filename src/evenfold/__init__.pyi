from . import datasets as datasets
from . import ensemble as ensemble
from . import learners as learners
from . import metrics as metrics
from . import neighbors as neighbors
from . import papers as papers
from . import pipeline as pipeline
from . import sampling as sampling
from . import selection as selection
from . import simulate as simulate
from . import stats as stats
from . import trees as trees
from .api.study import StudyResult as StudyResult
from .api.study import check_table as check_table
from .api.study import run_study as run_study
from .api.validation import ValidationResult as ValidationResult
from .api.validation import validate_model as validate_model
from .errors import EvenfoldError as EvenfoldError
from .errors import EvenfoldWarning as EvenfoldWarning
from .errors import FallbackWarning as FallbackWarning
from .model import Model as Model
from .model import load_model as load_model
from .model import save_model as save_model
from .papers import reproduce as reproduce
from .study.options import Options as Options
from .tables import read_table as read_table

__version__: str
